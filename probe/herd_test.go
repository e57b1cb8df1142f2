package probe

import (
	"testing"
	"time"
)

func onlyHerd(t *testing.T, r Report) Herd {
	t.Helper()
	if len(r.Herds) != 1 {
		t.Fatalf("got %d herds, want 1: %+v", len(r.Herds), r.Herds)
	}
	return r.Herds[0]
}

func TestABurstIsItsOwnLambdaT(t *testing.T) {
	for _, c := range []struct {
		name                   string
		cache                  cache
		size, waiters, blocked int64
	}{
		{"naive", cache{}, 100, 0, 100},
		{"single-flight", cache{coalesce: true}, 1, 99, 100},
		{"stale", cache{stale: true}, 1, 0, 0},
		{"a lock with no second look", cache{serial: true}, 100, 0, 100},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.cache.serve(7*sec, merged(burst(sec, 1), burst(6*sec, 100))).bothWays(t, func(t *testing.T, r Report) {
				h := onlyHerd(t, r)
				wantEqual(t, "size", h.Size, c.size)
				wantEqual(t, "λ×T", h.LambdaT, 100)
				wantEqual(t, "λ×G", h.LambdaG, 100)
				wantEqual(t, "waiters", *h.Waiters, c.waiters)
				wantEqual(t, "blocked", *r.Requests.Blocked, c.blocked)
			})
		})
	}
}

func TestABurstCountsWholeWhenItsCallsTrailFarBehind(t *testing.T) {
	tr := cache{}.serve(7*sec, burst(6*sec, 1000))
	trailing := func(i int) time.Duration { return 60*ms + time.Duration(i)*ms/10 }
	tr.eachCall(func(i int, c *Call) { c.Start, c.End = c.Start+trailing(i), c.End+trailing(i) })
	tr.eachRequest(func(i int, r *Request) { r.End += trailing(i) })
	h := onlyHerd(t, tr.real())
	wantEqual(t, "size", h.Size, 1000)
	wantEqual(t, "λ×T", h.LambdaT, 1000)
}

func TestCallsInSeriesAreOneHerd(t *testing.T) {
	tr := cache{serial: true}.hotKey(8 * sec)
	tr.bothWays(t, func(t *testing.T, r Report) {
		h := onlyHerd(t, r)
		wantEqual(t, "size", h.Size, int64(len(tr.calls)))
		wantBetween(t, "size", h.Size, 70, 130)
		wantVerdict(t, r, Stampede, "ran in a queue")
	})
}

func TestBackToBackRefillsAreNotOneHerd(t *testing.T) {
	tr := cache{coalesce: true, storesNothing: true}.hotKey(15 * sec)
	wantEqual(t, "amplification", *tr.simulated().Origin.Amplification, 1)
	// From outside, a request that just missed a fill looks like one left waiting,
	// which happens when one is scheduled within about 0.5 ms of it.
	wantBetween(t, "amplification from outside", *tr.real().Origin.Amplification, 1, 1.5)
}

func TestASlowCacheWriteDoesNotSplitAHerd(t *testing.T) {
	cache{write: 5 * ms}.hotKey(60*sec).bothWays(t, func(t *testing.T, r Report) {
		wantVerdict(t, r, Stampede, "")
		wantEqual(t, "refills", *r.Origin.Refills, 11)
		// 1 + 500/s × 205 ms, and four deviations of a mean of 11.
		wantBetween(t, "amplification", *r.Origin.Amplification, 91, 116)
	})
}

func TestColdAndExpiredKeysAreJudgedApart(t *testing.T) {
	// Twelve calls on the cold key, and one at each of 11 expiries.
	tr := cache{coalesce: true, cold: true}.hotKey(60 * sec)
	for range 11 {
		tr.calls = append(tr.calls, tr.calls[0])
	}
	tr.bothWays(t, func(t *testing.T, r Report) {
		wantEqual(t, "cold", *r.Origin.Cold, Refills{Count: 1, Calls: 12, Largest: 12, Crowded: 1, CrowdedCalls: 12})
		wantEqual(t, "expired", *r.Origin.Expired, Refills{Count: 11, Calls: 11, Largest: 1, Crowded: 11, CrowdedCalls: 11})
		wantVerdict(t, r, Leaking, "of a cold key")
	})
}

func TestOnlyARemovalOfItsKeyMakesAHerdCold(t *testing.T) {
	for invalidation, cold := range map[Invalidation]bool{
		{At: 4 * sec, Key: 0, Removed: true}:       true,
		{At: 4 * sec, Key: AllKeys, Removed: true}: true,
		{At: 4 * sec, Key: 1, Removed: true}:       false,
		{At: 4 * sec, Key: 0}:                      false,
	} {
		tr := cache{coalesce: true}.hotKey(12 * sec)
		tr.invalidations = []Invalidation{invalidation}
		tr.bothWays(t, func(t *testing.T, r Report) {
			wantEqual(t, "the first herd's coldness", r.Herds[0].Cold, cold)
			wantEqual(t, "the second herd's coldness", r.Herds[1].Cold, false)
		})
	}
}

func TestAnUnmatchedHerdIsHeldAgainstAllArrivals(t *testing.T) {
	tr := cache{}.serve(7*sec, burst(6*sec, 100)).matched(Unmatched)
	tr.and(cache{ttl: time.Hour}.serve(7*sec, burst(6100*ms, 20)).eachRequest(func(_ int, r *Request) { r.Key = 1 }))
	r := tr.with(func(c *Config) { c.SubjectName = func(int) string { return "GET /report" } }).real()
	wantVerdict(t, r, Stampede, `key "GET /report"`)
	wantVerdict(t, r, Stampede, "at most 120")
	wantEqual(t, "waiters", onlyHerd(t, r).Waiters, nil)
	wantEqual(t, "blocked", r.Requests.Blocked, nil)
}

func TestIdealRefillsAreThoseOfSingleFlight(t *testing.T) {
	for _, c := range []cache{{coalesce: true}, {coalesce: true, cold: true}, {coalesce: true, purges: []time.Duration{7 * sec}}} {
		c.serve(30*sec, poisson(200, 30*sec, 0, 10)).bothWays(t, func(t *testing.T, r Report) {
			wantEqual(t, "ideal refills", *r.Origin.IdealRefills, *r.Origin.Calls)
		})
	}
}
