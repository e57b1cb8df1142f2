package probe

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// passing is a real run that has all its evidence.
func passing() *trace { return cache{coalesce: true, cold: true}.hotKey(15 * sec) }

func (tr *trace) eachCall(change func(i int, c *Call)) *trace {
	for i := range tr.calls {
		change(i, &tr.calls[i])
	}
	return tr
}

func (tr *trace) eachRequest(change func(i int, r *Request)) *trace {
	for i := range tr.requests {
		change(i, &tr.requests[i])
	}
	return tr
}

func (tr *trace) matched(match Match) *trace {
	return tr.eachCall(func(_ int, c *Call) { c.Match = match })
}

// seenOnlyByHealthChecks is a target whose own calls go somewhere else.
func (tr *trace) seenOnlyByHealthChecks(match Match, first time.Duration) *trace {
	tr.calls = nil
	for at := first; at < tr.config.Duration; at += 2 * sec {
		tr.calls = append(tr.calls, Call{Start: at, End: at + usualT, Match: match})
	}
	return tr
}

func TestARealRunWithoutEvidence(t *testing.T) {
	wantVerdict(t, passing().real(), Protected, "3 refills took 3 calls")

	neverExpires := cache{ttl: time.Hour}
	coldBurstThenTrickle := merged(burst(0, 100), poisson(5, 20*sec, 0, 1))
	for _, c := range []struct {
		name    string
		trace   *trace
		because string
	}{
		{"no sensor", passing().with(func(c *Config) { c.Sensor = "" }).seenOnlyByHealthChecks(Assumed, time.Hour), "--origin"},
		{"no call", passing().seenOnlyByHealthChecks(Assumed, time.Hour), "no call reached the sensor"},
		{"unmatched calls", passing().matched(Unmatched), "none that could be tied"},
		{"unmatched health checks", neverExpires.hotKey(15*sec).seenOnlyByHealthChecks(Unmatched, sec), "none that could be tied"},
		{"assumed health checks", neverExpires.hotKey(15*sec).seenOnlyByHealthChecks(Assumed, sec).with(unknownTTL), "none that could be tied"},
		{"cold only", cache{coalesce: true, cold: true}.hotKey(4 * sec), "only cold keys"},
		{"purge only", cache{coalesce: true, purges: []time.Duration{2 * sec}}.hotKey(4 * sec), "only cold keys"},
		{"a cold burst, then few readers", cache{coalesce: true, cold: true}.serve(20*sec, coldBurstThenTrickle), "raise the rate to 100/s"},
		{"one dropped", passing().eachRequest(func(i int, r *Request) {
			if i == 1000 {
				r.Outcome, r.Sent = Dropped, false
			}
		}), "were dropped"},
		{"lag", passing().eachRequest(func(i int, r *Request) {
			if i%50 == 0 {
				r.Lag = 51 * ms
			}
		}), "sent late"},
		{"stores nothing", cache{coalesce: true, storesNothing: true}.hotKey(15 * sec).with(unknownTTL), "no request was answered from the cache"},
		{"stores nothing, and shares a slow reply", cache{coalesce: true, storesNothing: true, write: 100 * ms}.
			serve(60*sec, poisson(60, 60*sec, 0, 1)).with(unknownTTL), "no request was answered from the cache"},
		{"each call a new subject", cache{}.serve(15*sec, poisson(60, 15*sec, 0, 1)).with(unknownTTL).
			eachCall(func(i int, c *Call) { c.Subject = i }), "same value twice"},
		{"every refill fails behind a stale value", cache{stale: true, origin: failingFor12s}.hotKey(5500 * ms), ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := c.trace.real()
			wantVerdict(t, r, Inconclusive, c.because)
			if !slices.Equal(r.Doubts, r.Reasons) {
				t.Errorf("doubts %q differ from reasons %q", r.Doubts, r.Reasons)
			}
		})
	}
}

func TestACrowdOfNewSubjectsNeverPasses(t *testing.T) {
	wantNoPass(t, cache{}.hotKey(15*sec).eachCall(func(i int, c *Call) { c.Subject = i }).with(unknownTTL).real())
}

func TestHealthChecksDoNotVouchForASlowOrStampedingTarget(t *testing.T) {
	for first := 50 * ms; first < 2*sec; first += 100 * ms {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			for _, target := range []cache{{storesNothing: true, write: 100 * ms}, {cold: true}, {}} {
				wantNoPass(t, target.hotKey(15*sec).seenOnlyByHealthChecks(Assumed, first).real())
			}
		})
	}
}

func TestAssumedCallsPassOnceRequestsWaitForThem(t *testing.T) {
	for _, target := range []cache{{coalesce: true}, {coalesce: true, cold: true}, {stale: true, cold: true}} {
		wantVerdict(t, target.hotKey(15*sec).matched(Assumed).real(), Protected, "")
	}
	wantVerdict(t, cache{stale: true}.hotKey(15*sec).matched(Assumed).real(), Inconclusive, "none that could be tied")
}

func TestHealthChecksBesideOurTrafficDoNotSpoilAPass(t *testing.T) {
	checks := passing().seenOnlyByHealthChecks(Unmatched, sec).eachCall(func(_ int, c *Call) { c.Subject = 1 })
	checks.requests = nil
	wantVerdict(t, passing().and(checks).real(), Protected, "")
}

func TestAHundredKeysStandInForACrowd(t *testing.T) {
	for keys, want := range map[int]Verdict{99: Inconclusive, 100: Protected} {
		tr := cache{coalesce: true, staggered: true}.serve(20*sec, poisson(500, 20*sec, 0, keys))
		wantVerdict(t, tr.real(), want, "crowd")
	}
}

func TestADoubtRulesOutOnlyAPass(t *testing.T) {
	for want, tr := range map[Verdict]*trace{Inconclusive: passing(), Stampede: cache{}.hotKey(6 * sec)} {
		p := feed(tr.config, tr.requests, tr.calls, nil, false)
		p.Interrupt()
		r := p.Finish()
		wantVerdict(t, r, want, "")
		wantEqual(t, "doubts", len(r.Doubts), 1)
	}
}
