package probe

import (
	"fmt"
	"math"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// evidence is what the closed herds of known keys say for a pass.
type evidence struct {
	// ours means that some call is known to be for our traffic.
	ours bool
	// Of the refills that followed a value which the cache was seen to serve.
	provenCrowds, provenKeys int64
	// unstored counts the refills that followed a fill with no hit between.
	unstored int64
	// unfilled counts the refills in which no call succeeded.
	unfilled int64

	// crowds counts the refills of an expired key under a crowd, and partial
	// those of them that look like the work of one cache among many.
	crowds, partial int64

	// Of totals: blur says why they cannot be split into refills, and unawaited
	// counts the rises that may be something else.
	blur      string
	unawaited int64
}

func (e *evidence) weigh(h *herd, closed Herd, slack time.Duration) {
	if !closed.Filled {
		e.unfilled++
	}
	stored := h.stored
	if h.first.Match == Assumed {
		if !h.causedByReaders(slack) {
			return
		}
		// A target that is always slow seems to wait for any call.
		stored = stored && 2*h.hitTook < time.Duration(closed.Gap)
	}
	e.ours = true
	if h.cold || !closed.Filled {
		return
	}
	if closed.LambdaG >= crowd {
		e.crowds++
		// One cache makes all of a crowd wait, or nobody but its callers.
		if split := h.heldLong > h.size && 2*h.blocked < closed.LambdaG; split || h.early {
			e.partial++
		}
	}
	switch {
	case !stored:
		e.unstored++
	case h.key.subjects > 1 && !h.subject.repeated:
		// Calls that differ by a request id would each look like a herd of 1.
	default:
		if closed.LambdaG >= crowd {
			e.provenCrowds++
		}
		if !h.key.proven {
			h.key.proven = true
			e.provenKeys++
		}
	}
}

// causedByReaders tells the calls of an Assumed key from health checks, and must
// see each herd once. Now and then a health check falls inside an unrelated
// request, so one reader who seems to wait for it proves nothing.
func (h *herd) causedByReaders(slack time.Duration) bool {
	s := h.subject
	s.herds++
	if h.awaited && h.gapEnd()-h.start > slack {
		s.awaited++
	}
	if h.awaited && h.cold && h.start-h.fromReaders.from <= 2*slack {
		s.prompted = true
	}
	return s.prompted || s.awaited >= 2 && 2*s.awaited > s.herds
}

// suspectPrivateCaches covers for the ideal cache where that cannot judge.
// Private caches that expire at different times each make a herd of 1.
func (p *Probe) suspectPrivateCaches() string {
	ttl, e := p.config.TTL, &p.evidence
	if e.partial == 0 || 3*e.partial < e.crowds || ttl > 0 && p.config.Duration >= evidenceTTLs*ttl {
		return ""
	}
	cure := "set cache.ttl to the cache's TTL"
	if ttl > 0 {
		cure = fmt.Sprintf("run for %s or more", Millis(p.enoughTime()))
	}
	return "refills held up only part of their crowd, or came long before the TTL, so each instance may have a cache of its own; " +
		cure + " to compare them with one shared cache."
}

// lackingEvidence lists what keeps the run from proving a pass, each with what
// to change.
func (p *Probe) lackingEvidence(r *Report) []string {
	doubts := append([]string{}, p.doubts...)
	// Each stream answers for its own refills, by its own T and TTL.
	byStream := p.split != nil && p.anyOnKeys
	if doubt := p.lackingRefills(r); doubt != "" && !byStream {
		doubts = append(doubts, doubt)
	} else if doubt := p.suspectPrivateCaches(); doubt != "" && !byStream {
		doubts = append(doubts, doubt)
	}
	if p.late.excused {
		doubts = append(doubts, r.Late.doubt())
	}
	if !p.config.Real {
		return doubts
	}
	if dropped := r.Requests.Dropped; dropped > 0 {
		doubts = append(doubts, fmt.Sprintf("%s of %s were dropped, so the target did not get the traffic as planned.",
			units.Count(dropped), units.Plural(r.Requests.Scheduled, "request")))
	}
	limit := Millis(evidenceLag * float64(p.config.T))
	if !byStream && !p.late.excused && r.Origin.Amplification != nil && r.Lag != nil && r.Lag.P99 > limit && (p.totals == nil || p.totals.t > 0) {
		doubts = append(doubts, fmt.Sprintf("requests were sent late (lag p99 %s, above T/4 = %s), which blurs a herd; lower the rate, or give the generator a core of its own.",
			r.Lag.P99, limit))
	}
	return doubts
}

func (p *Probe) lackingRefills(r *Report) string {
	if p.totals != nil {
		if doubt := p.lackingInTotals(); doubt != "" {
			return doubt
		}
	}
	e := &p.evidence
	switch {
	case p.config.Sensor == "":
		return "nothing watched the origin, so its calls were not measured; add a sensor: --tap in front of the origin, --origin-log for its access log, " +
			"--sensor with --metric for a Prometheus counter, or --origin ADDR for a stand-in."
	case *r.Origin.Calls == 0 && !p.config.Real:
		return "no key was refilled; " + p.runLonger() + "."
	case e.unfilled > 0 && e.unfilled == *r.Origin.Refills && !p.config.Real:
		// Stale replies can hide from every other rule that the origin is down.
		return "no call succeeded, so no key was refilled; let the origin recover before the run ends."
	case !p.config.Real || e.provenCrowds > 0 || e.provenKeys >= evidenceKeys:
		return ""
	case *r.Origin.Calls == 0 && p.callsOfRun > 0:
		return fmt.Sprintf("no call that the %s saw could be tied to its keys; check that its calls go there and name the key, and if they do, %s.", p.config.Sensor, p.runLonger())
	case *r.Origin.Calls == 0 && len(p.doubts) > 0:
		return "" // the sensor's own doubt says why
	case *r.Origin.Calls == 0:
		return fmt.Sprintf("no call reached the %s; check that the target's calls go there, and if they do, %s.", p.config.Sensor, p.runLonger())
	case !e.ours:
		return fmt.Sprintf("the %s saw %s, but none that could be tied to our requests; check that the target's calls go there, and that they name the key.",
			p.config.Sensor, units.Plural(*r.Origin.Calls, "call"))
	case e.provenKeys > 0 && p.config.Replay:
		return fmt.Sprintf("no key expired under a crowd (λ×G of %d or more); add an expire event where the log has one, or raise --speed.", crowd)
	case e.provenKeys > 0 && p.totals != nil:
		return fmt.Sprintf("the key never expired under a crowd (λ×T of %d or more); raise the rate to %s/s.", crowd, units.Count(p.crowdRate()))
	case e.provenKeys > 0:
		return fmt.Sprintf("no key expired under a crowd (λ×G of %d or more), and only %s expired at all; raise the rate to %s/s for each key, or use %d keys or more.",
			crowd, units.Plural(e.provenKeys, "key"), units.Count(p.crowdRate()), evidenceKeys)
	case e.unstored > 0:
		return "no request was answered from the cache between one refill and the next, so it may store nothing; check that it does, and send steady traffic between the bursts."
	case p.tally.expired.Count == 0:
		return "only cold keys were filled, and a cache can protect those and still stampede on expiry; " + p.runLonger() + "."
	}
	return "no call was seen to refill the same value twice; " + p.runLonger() + "."
}

// crowdRate is twice the rate that makes a crowd on average, so that it surely does.
func (p *Probe) crowdRate() int64 { return int64(math.Ceil(2 * crowd / p.config.T.Seconds())) }

func (p *Probe) runLonger() string {
	if p.config.Replay && (p.config.TTL == 0 || p.config.Duration < p.enoughTime()) {
		return "add an expire event, or replay a part of the log that outlasts the TTL twice"
	}
	if p.config.TTL == 0 {
		return "run for over twice the cache's TTL to see an expiry"
	}
	enough := p.enoughTime()
	if p.config.Duration >= enough {
		return fmt.Sprintf("check that the TTL is really %s, and that keys are still read after it", Millis(p.config.TTL))
	}
	return fmt.Sprintf("run for %s or more to see an expiry", Millis(enough))
}

func (p *Probe) enoughTime() time.Duration {
	return (evidenceTTLs*p.config.TTL + 2*time.Second).Round(time.Second)
}
