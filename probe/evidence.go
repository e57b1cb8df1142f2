package probe

import (
	"fmt"
	"math"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// lackingEvidence lists what keeps the run from proving a pass, each with what
// to change.
func (p *Probe) lackingEvidence(r *Report) []string {
	doubts := append([]string{}, p.doubts...)
	if doubt := p.lackingRefills(r); doubt != "" {
		doubts = append(doubts, doubt)
	}
	if !p.config.Real {
		return doubts
	}
	if dropped := r.Requests.Dropped; dropped > 0 {
		doubts = append(doubts, fmt.Sprintf("%s of %s were dropped, so the target did not get the traffic as planned.",
			units.Count(dropped), units.Plural(r.Requests.Scheduled, "request")))
	}
	limit := Millis(evidenceLag * float64(p.config.T))
	if r.Origin.Amplification != nil && r.Lag != nil && r.Lag.P99 > limit {
		doubts = append(doubts, fmt.Sprintf("requests were sent late (lag p99 %s, above T/4 = %s), which blurs a herd; lower the rate, or give the generator a core of its own.",
			r.Lag.P99, limit))
	}
	return doubts
}

func (p *Probe) lackingRefills(r *Report) string {
	t := &p.tally
	switch {
	case p.config.Sensor == "":
		return "nothing watched the origin, so its calls were not measured; point the cache at a stand-in origin, and add --origin ADDR."
	case *r.Origin.Calls == 0 && !p.config.Real:
		return "no key was refilled; " + p.runLonger() + "."
	case !p.config.Real || t.provenCrowds > 0 || t.provenKeys >= evidenceKeys:
		return ""
	case *r.Origin.Calls == 0:
		return fmt.Sprintf("no call reached the %s; check that the target's calls go there, and if they do, %s.", p.config.Sensor, p.runLonger())
	case !t.ours:
		return fmt.Sprintf("the %s saw %s, but none that could be tied to our requests; check that the target's calls go there, and that they name the key.",
			p.config.Sensor, units.Plural(*r.Origin.Calls, "call"))
	case t.provenKeys > 0:
		return fmt.Sprintf("no key expired under a crowd (λ×G of %d or more), and only %s expired at all; raise the rate to %s/s for each key, or use %d keys or more.",
			crowd, units.Plural(t.provenKeys, "key"), units.Count(p.crowdRate()), evidenceKeys)
	case t.unstored > 0:
		return "no request was answered from the cache between one refill and the next, so it may store nothing; check that it does, and send steady traffic between the bursts."
	case t.expired.Count == 0:
		return "only cold keys were filled, and a cache can protect those and still stampede on expiry; " + p.runLonger() + "."
	}
	return "no call was seen to refill the same value twice; " + p.runLonger() + "."
}

// crowdRate is twice the rate that makes a crowd on average, so that it surely does.
func (p *Probe) crowdRate() int64 { return int64(math.Ceil(2 * crowd / p.config.T.Seconds())) }

func (p *Probe) runLonger() string {
	if p.config.TTL == 0 {
		return "run for over twice the cache's TTL to see an expiry"
	}
	enough := (2*p.config.TTL + 2*time.Second).Round(time.Second)
	if p.config.Duration >= enough {
		return fmt.Sprintf("check that the TTL is really %s, and that keys are still read after it", Millis(p.config.TTL))
	}
	return fmt.Sprintf("run for %s or more to see an expiry", Millis(enough))
}
