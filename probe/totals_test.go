package probe

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// A counting is a way to boil a trace down to totals.
type counting struct {
	every   time.Duration // between scrapes
	flush   time.Duration // between updates of the count, if it is not live
	atStart bool          // a call is counted as it starts
	ours    bool
}

var (
	scraped      = counting{every: 50 * ms}
	wholeSeconds = counting{every: sec, ours: true}
)

func (tr *trace) counted(how counting) Report {
	byScrape := map[time.Duration]int64{}
	for _, c := range tr.calls {
		at := c.End
		if how.atStart {
			at = c.Start
		}
		if how.flush > 0 {
			at = at.Truncate(how.flush) + how.flush
		}
		byScrape[at.Truncate(how.every)]++
	}
	totals := &Totals{Ours: how.ours}
	for _, from := range slices.Sorted(maps.Keys(byScrape)) {
		totals.Steps = append(totals.Steps, Step{from, from + how.every, byScrape[from]})
	}
	outside := *tr
	outside.calls, outside.config.T, outside.config.Totals = nil, 0, totals
	return outside.real()
}

func (tr *trace) withOtherCalls(every time.Duration) *trace {
	for at := every / 3; at < tr.config.Duration; at += every {
		tr.calls = append(tr.calls, Call{Start: at, End: at + ms})
	}
	return tr
}

func TestTotalsOnOneKey(t *testing.T) {
	for _, c := range []struct {
		name    string
		trace   *trace
		want    Verdict
		because string
	}{
		{"naive", cache{cold: true}.hotKey(15 * sec), Stampede, "3 of 3 refills stampeded"},
		{"single-flight", passing(), Protected, "3 refills took 3 calls"},
		{"single-flight, unknown TTL", passing().with(unknownTTL), Protected, "one key tested"},
		{"stale while it refreshes", cache{stale: true, cold: true}.hotKey(15 * sec), Protected, "3 refills took 3 calls"},
		{"stale, and no wait to measure", cache{stale: true}.hotKey(15 * sec), Inconclusive, "start with a cold key"},
		{"cold only", cache{coalesce: true, cold: true}.hotKey(4 * sec), Inconclusive, "only cold keys"},
		{"purge only", cache{coalesce: true, purges: []time.Duration{2 * sec}}.hotKey(4 * sec), Inconclusive, "only cold keys"},
		{"no crowd", cache{cold: true}.serve(30*sec, poisson(10, 30*sec, 0, 1)), Inconclusive, "raise the rate"},
		{"no call", cache{}.hotKey(4 * sec), Inconclusive, "counted no call"},
		{"no second look", cache{serial: true}.hotKey(30 * sec), Stampede, ""},
	} {
		for name, how := range map[string]counting{"at the end": scraped, "at the start": {every: 50 * ms, atStart: true}, "whole seconds": wholeSeconds} {
			t.Run(c.name+"/"+name, func(t *testing.T) {
				r := c.trace.counted(how)
				wantVerdict(t, r, c.want, c.because)
				wantEqual(t, "calls", *r.Origin.Calls, int64(len(c.trace.calls)))
			})
		}
	}
}

func TestTotalsNeverPassAFault(t *testing.T) {
	neverExpires := cache{coalesce: true, cold: true, ttl: time.Hour}
	for name, build := range map[string]func() *trace{
		"stores nothing":         func() *trace { return cache{coalesce: true, storesNothing: true}.hotKey(15 * sec) },
		"8 private caches":       func() *trace { return cache{coalesce: true, instances: 8, staggered: true}.hotKey(15 * sec) },
		"8 caches in step":       func() *trace { return cache{coalesce: true, instances: 8, cold: true}.hotKey(15 * sec) },
		"a hanging origin":       func() *trace { return cache{coalesce: true, cold: true, origin: hangingOnce}.hotKey(30 * sec) },
		"health checks":          func() *trace { return neverExpires.hotKey(15 * sec).withOtherCalls(2 * sec) },
		"the wrong counter":      func() *trace { return cache{cold: true}.hotKey(15*sec).seenOnlyByHealthChecks(Assumed, 0) },
		"single-flight, 20 keys": func() *trace { return cache{coalesce: true}.serve(15*sec, poisson(2000, 15*sec, 0, 20)) },
	} {
		t.Run(name, func(t *testing.T) {
			wantNoPass(t, build().counted(scraped))
			wantNoPass(t, build().with(unknownTTL).counted(scraped))
		})
	}
}

func hangingOnce(start time.Duration) (time.Duration, bool) {
	if start > 5*sec && start < 6*sec {
		return 5 * sec, false
	}
	return usualT, false
}

func TestTotalsThatCannotBeSplitIntoRefills(t *testing.T) {
	longTail := cache{coalesce: true, staggered: true}.serve(15*sec, poisson(2000, 15*sec, 0, 200))
	for _, c := range []struct {
		name    string
		report  Report
		want    Verdict
		because string
	}{
		{"many keys", longTail.counted(scraped), Inconclusive, "--keys 1"},
		{"many keys, counted in batches", longTail.counted(counting{every: 50 * ms, flush: 5 * sec}), Inconclusive, "--keys 1"},
		{"herds on 5 keys", cache{}.serve(15*sec, poisson(500, 15*sec, 0, 5)).counted(scraped), Stampede, "calls together"},
		{"a wave", cache{coalesce: true}.serve(15*sec, poisson(2000, 15*sec, 0, 500)).counted(scraped), Stampede, "calls together"},
		{"other traffic", passing().withOtherCalls(100 * ms).with(unknownTTL).counted(scraped), Inconclusive, "without a pause"},
		{"a herd above other traffic", cache{}.hotKey(15 * sec).withOtherCalls(100 * ms).counted(scraped), Stampede, "calls together"},
		{"a rare update", cache{coalesce: true, ttl: sec}.hotKey(15 * sec).counted(counting{every: 50 * ms, flush: 7 * sec}), Inconclusive, "updated"},
	} {
		t.Run(c.name, func(t *testing.T) {
			wantVerdict(t, c.report, c.want, c.because)
			if o := c.report.Origin; o.Refills != nil || o.Amplification != nil || len(c.report.Doubts) == 0 {
				t.Errorf("got %+v and doubts %q, want no refills and a doubt", o, c.report.Doubts)
			}
		})
	}
}

func TestWhatTotalsCannotGiveIsNull(t *testing.T) {
	r := cache{cold: true}.hotKey(15 * sec).counted(scraped)
	for _, h := range r.Herds {
		wantBetween(t, "λ×T", h.LambdaT, h.Size-5, h.Size+5)
	}
	saved, err := json.Marshal(r)
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range []string{"peak_concurrency", "hit_rate", "blocked", "waves", "peak_in_flight", "gap_ms", "overlap", "waiters"} {
		if name := `"` + field + `":`; strings.Count(string(saved), name+"null") != max(1, strings.Count(string(saved), name)) {
			t.Errorf("%s is not null", field)
		}
	}
}
