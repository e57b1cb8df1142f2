package result

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// latencies has 10,000 requests, of which so many are slow.
func latencies(fast time.Duration, slowOnes int, slow time.Duration) *probe.Latency {
	h := histogram.New()
	for i := range 10_000 {
		if i < slowOnes {
			h.Record(slow)
		} else {
			h.Record(fast)
		}
	}
	return probe.Summarise(h)
}

type edit func(*Result, *Run)

// watched is a protected target with four refills, whose every reply took 300µs.
func watched(edits ...edit) *Result {
	r := &Result{Scenario: scenario.Default(), Runs: []Run{{Name: "app", Kind: HTTP, Report: probe.Report{
		Requests: probe.Requests{Scheduled: 10_000, OK: 10_000, Blocked: new(int64(0))},
		Origin:   probe.Origin{Sensor: "tap"},
		Latency:  latencies(300*time.Microsecond, 0, 0), Verdict: probe.Protected,
	}}}}
	for _, change := range append([]edit{herdsOf(1, 1, 1, 1)}, edits...) {
		if change != nil {
			change(r, &r.Runs[0])
		}
	}
	return r
}

func herdsOf(sizes ...int64) edit {
	return func(_ *Result, run *Run) {
		var calls int64
		run.Herds = nil
		for _, size := range sizes {
			run.Herds, calls = append(run.Herds, probe.Herd{Size: size}), calls+size
		}
		run.Origin.Calls, run.Origin.Refills, run.Origin.Amplification = &calls, new(int64(len(sizes))), new(float64(calls)/float64(len(sizes)))
	}
}

func TestWhatAComparisonLetsThrough(t *testing.T) {
	const ms = time.Millisecond
	slow := func(fast time.Duration, n int, slow time.Duration) edit {
		return func(_ *Result, run *Run) { run.Latency = latencies(fast, n, slow) }
	}
	failed := func(n int64) edit { return func(_ *Result, run *Run) { run.Requests.Failed = n } }
	verdict := func(v probe.Verdict) edit { return func(_ *Result, run *Run) { run.Verdict = v } }
	limit := func(rate float64, ending Ending) edit {
		return func(_ *Result, run *Run) { run.LimitRate, run.Limit = &rate, &Limit{Ending: ending} }
	}
	collapse := func(n int64) edit {
		return func(r *Result, run *Run) {
			herdsOf(n)(r, run)
			run.Verdict, run.Requests.TimedOut = probe.Stampede, n
		}
	}
	drawn := func(kind Kind, seed uint64, more ...edit) edit {
		return func(r *Result, run *Run) {
			run.Kind, r.Scenario.Seed = kind, seed
			for _, change := range more {
				change(r, run)
			}
		}
	}
	leaking := verdict(probe.Leaking)
	longerTTL := func(r *Result, _ *Run) { r.Scenario.Cache.TTL *= 2 }
	partial := func(r *Result, _ *Run) { r.Partial = true }
	late := func(_ *Result, run *Run) {
		run.Late, run.Latency = &probe.Late{Latency: run.Latency}, latencies(ms, 200, 300*ms)
	}
	const pass, fail, inconclusive = probe.CheckPass, probe.CheckFail, probe.CheckInconclusive

	for _, c := range []struct {
		name          string
		before, after edit
		want          probe.CheckOutcome
		regressed     string
	}{
		{"three times a fraction of a millisecond", nil, slow(900*time.Microsecond, 20, 8*ms), pass, ""},
		{"every reply slower", nil, slow(15*ms, 0, 0), fail, "p99"},
		{"p99 crosses the edge", slow(ms, 90, 200*ms), slow(ms, 110, 200*ms), pass, ""},
		{"far more readers wait", slow(ms, 15, 200*ms), slow(ms, 300, 200*ms), fail, "p99"},
		{"the same readers wait longer", slow(ms, 50, 200*ms), slow(ms, 50, 400*ms), fail, "p99.9"},
		{"a late generator", nil, late, inconclusive, ""},
		{"one stray call", nil, herdsOf(1, 2, 1, 1), pass, ""},
		{"two instances", nil, herdsOf(2, 2, 2, 2), fail, "amplification"},
		{"one large herd", nil, herdsOf(1, 1, 19, 1), fail, "amplification"},
		{"herds alike by chance", herdsOf(100, 100), herdsOf(120, 125), pass, ""},
		{"a few errors", nil, failed(10), pass, ""},
		{"errors short of a stall", nil, failed(50), fail, "error_rate"},
		{"most errors become all", failed(7000), failed(10_000), fail, "error_rate"},
		{"a collapse that came sooner", collapse(4000), collapse(9000), pass, ""},
		{"a stampede that now collapses", verdict(probe.Stampede), collapse(4000), fail, "amplification error_rate"},
		{"a worse bad verdict", verdict(probe.Leaking), verdict(probe.Stampede), fail, "verdict"},
		{"a verdict that the seed flipped", drawn(Simulated, 1), drawn(Simulated, 2, leaking), pass, ""},
		{"a worse verdict under one seed", drawn(Simulated, 1), drawn(Simulated, 1, leaking), fail, "verdict"},
		{"a worse verdict on a target", drawn(HTTP, 1), drawn(HTTP, 2, leaking), fail, "verdict"},
		{"a worse verdict in another scenario", drawn(Simulated, 1), drawn(Simulated, 2, leaking, longerTTL), fail, "verdict"},
		{"a worse verdict with larger herds", drawn(Simulated, 1), drawn(Simulated, 2, leaking, herdsOf(6, 6, 6, 6)), fail, "verdict amplification"},
		{"a partial baseline", partial, nil, inconclusive, ""},
		{"worse than a partial baseline", partial, failed(500), inconclusive, ""},
		{"a partial run", nil, partial, inconclusive, ""},
		{"a partial run that is worse", nil, func(r *Result, run *Run) { r.Partial, run.Verdict = true, probe.Stampede }, fail, "verdict"},
		{"dropped requests", nil, func(_ *Result, run *Run) { run.Requests.Dropped = 1 }, inconclusive, ""},
		{"no refills to count", nil, func(_ *Result, run *Run) { run.Origin.Refills, run.Origin.Amplification = nil, nil }, inconclusive, ""},
		{"a limit one step lower", limit(1000, LimitFound), limit(950, LimitFound), pass, ""},
		{"a lower limit", limit(1000, LimitFound), limit(800, LimitFound), fail, "limit_rate"},
		{"a search that the generator ended", limit(1000, LimitFound), limit(800, LimitOfGenerator), inconclusive, ""},
		{"a search against a run", nil, limit(1000, LimitFound), inconclusive, ""},
	} {
		r := watched(c.after)
		r.Compare(Baseline{Result: watched(c.before)})
		var regressed []string
		for _, change := range r.Runs[0].Baseline.Regressions() {
			regressed = append(regressed, change.Figure)
		}
		if got := strings.Join(regressed, " "); r.Outcome() != c.want || got != c.regressed {
			t.Errorf("%s: got %s with %q regressed, want %s with %q", c.name, r.Outcome(), got, c.want, c.regressed)
		}
		if c.want == inconclusive && len(r.Runs[0].Baseline.Reasons) == 0 {
			t.Errorf("%s: no reason is given", c.name)
		}
	}
}

func TestAComparisonSaysWhereTheSetupsDiffer(t *testing.T) {
	r := watched(func(r *Result, run *Run) {
		r.Scenario.Name, r.Scenario.Checks, r.Scenario.Cache.TTL = "renamed", []string{"herd < 2"}, 3*time.Second
		run.Origin.Sensor = "log"
	})
	r.Compare(Baseline{Result: watched()})
	if got, want := r.Runs[0].Baseline.Differences, []string{"sensor: tap → log", "cache.ttl: 5s → 3s"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
