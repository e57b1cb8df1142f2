package probe

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// frozen stops the generator for a while: it neither sends nor reads.
func (tr *trace) frozen(from, to, timeout time.Duration) *trace {
	return tr.eachRequest(func(_ int, r *Request) {
		if from <= r.At && r.At < to {
			r.Late, r.Lag = to-r.At, to-r.At
		}
		if r.At < to && r.End >= from {
			r.End = max(r.End, to)
		}
		if r.End-r.At > timeout {
			r.End, r.Outcome = r.At+timeout, TimedOut
		}
		tr.config.Pauses.Add(*r)
	})
}

func gateOn(t *testing.T, r Report, check string, doubts ...string) []CheckResult {
	t.Helper()
	gate, err := ParseGate(check)
	if err != nil {
		t.Fatal(err)
	}
	// A saved result must be judged alike.
	var saved Report
	if data, err := json.Marshal(r); err != nil || json.Unmarshal(data, &saved) != nil {
		t.Fatal("the report does not survive JSON", err)
	}
	return gate.Judge(&saved, doubts...)
}

func TestALateGeneratorNeitherBlamesNorClearsTheTarget(t *testing.T) {
	for _, timeout := range []time.Duration{time.Minute, sec} {
		for _, sensor := range []string{"sensor", ""} {
			tr := passing().with(func(c *Config) { c.Sensor = sensor }).frozen(5250*ms, 7250*ms, timeout)
			if sensor == "" {
				tr.calls = nil
			}
			r := tr.real()
			wantEqual(t, "verdict", r.Verdict, Inconclusive)
			wantEqual(t, "p99", Overall(gateOn(t, r, "p99 < 500ms")), CheckInconclusive)
			wantEqual(t, "a limit that the target itself breaks", Overall(gateOn(t, r, "p99 < 50ms")), CheckFail)
			if timeout == sec {
				wantVerdict(t, r, Inconclusive, "")
				wantEqual(t, "errors", Overall(gateOn(t, r, "error_rate < 1%")), CheckInconclusive)
				wantEqual(t, "a loose limit", Overall(gateOn(t, r, "p50 < 1m")), CheckInconclusive)
			}
			// The same lag, spent waiting for the target to accept connections.
			tr.config.Pauses = Pauses{}
			if r = tr.real(); sensor != "" || timeout == sec {
				wantEqual(t, "verdict without pauses", r.Verdict, Stalled)
			}
			wantEqual(t, "p99 without pauses", Overall(gateOn(t, r, "p99 < 500ms")), CheckFail)
		}
	}
}

func TestAPauseDoesNotExcuseAStallElsewhere(t *testing.T) {
	slow := cache{coalesce: true, origin: func(time.Duration) (time.Duration, bool) { return 3 * sec, false }}
	for _, timeout := range []time.Duration{time.Minute, sec} {
		wantVerdict(t, slow.hotKey(15*sec).frozen(sec, 2*sec, timeout).real(), Stalled, "")
	}
}

func TestPausesStayBounded(t *testing.T) {
	var p Pauses
	p.Add(Request{Late: sec})
	p.Add(Request{At: 500 * ms, Late: sec})
	for i := range 3 * mostPauses {
		p.Add(Request{At: 2*sec + time.Duration(i)*10*ms, Late: ms})
	}
	wantEqual(t, "bounded", len(p.spans) <= mostPauses, true)
	wantEqual(t, "time kept", p.discount(sec, 2*sec), 500*ms)
}

func TestACacheThatStoresNothingHasNoHits(t *testing.T) {
	r := cache{storesNothing: true, cold: true}.serve(10*sec, poisson(67, 10*sec, 0, 1)).real()
	wantEqual(t, "calls", *r.Origin.Calls, r.Requests.OK)
	wantEqual(t, "hit rate", *r.Origin.HitRate, 0)
}

func TestAnUnfinishedRunIsMentionedOnce(t *testing.T) {
	tr := passing()
	p := feed(tr.config, tr.requests, tr.calls, nil, false)
	p.Interrupt()
	r := p.Finish()
	wantEqual(t, "reasons", strings.Join(gateOn(t, r, "herd <= 2", "partial")[0].Reasons, "|"), "partial")
	wantEqual(t, "with no doubt from outside", Overall(gateOn(t, r, "herd <= 2")), CheckInconclusive)
}
