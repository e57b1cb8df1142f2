package probe

import (
	"fmt"
	"testing"
	"time"
)

func varying(c *Config) { c.SlowT = lognormalP99 }

func failingFor12s(start time.Duration) (time.Duration, bool) { return usualT, start < 17*sec }

func hangingFor5s(start time.Duration) (time.Duration, bool) {
	return max(0, 10*sec-start) + usualT, false
}

// hotAmongQuiet is single-flight on 8 instances that share their values, so the
// hot key's refill takes 8 calls and a quiet key's takes 1.
func hotAmongQuiet() *trace {
	hot := cache{coalesce: true, instances: 8}.hotKey(8 * sec)
	quiet := cache{coalesce: true, staggered: true, ttl: 60 * sec}.serve(8*sec, poisson(5000, 8*sec, 1, 5000))
	return hot.and(quiet).with(unknownTTL)
}

func (tr *trace) and(other *trace) *trace {
	tr.requests, tr.calls = merged(tr.requests, other.requests), append(tr.calls, other.calls...)
	return tr
}

func oneHerdOf(size int) *trace {
	tr := cache{coalesce: true}.hotKey(100 * sec)
	for i := 1; i < size; i++ {
		extra := tr.calls[3]
		extra.Start, extra.End = extra.Start+time.Duration(i)*ms, extra.End+time.Duration(i)*ms
		tr.calls = append(tr.calls, extra)
	}
	return tr
}

func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name    string
		trace   *trace
		want    Verdict
		because string
	}{
		{"naive", cache{}.hotKey(15 * sec), Stampede, "2 of 2 refills stampeded"},
		{"single-flight", cache{coalesce: true}.hotKey(15 * sec), Protected, "2 refills took 2 calls"},
		{"single-flight, one expiry", cache{coalesce: true}.hotKey(6 * sec), Protected, "1 refill took 1 call"},
		{"single-flight, unknown TTL", cache{coalesce: true}.hotKey(15 * sec).with(unknownTTL), Protected, ""},
		{"stale while it refreshes", cache{stale: true}.hotKey(15 * sec), Protected, "under crowds"},
		{"naive, over before the first expiry", cache{}.hotKey(4 * sec), Inconclusive, "run for 12s or more"},
		{"naive, lognormal", cache{origin: lognormal()}.hotKey(30 * sec).with(varying), Stampede, "the fastest call filled the key"},
		{"single-flight, lognormal", cache{coalesce: true, origin: lognormal()}.hotKey(300 * sec).with(varying), Protected, ""},
		{"single-flight, failing origin", cache{coalesce: true, origin: failingFor12s}.hotKey(30 * sec), Stalled, "failed"},
		{"single-flight, hanging origin", cache{coalesce: true, origin: hangingFor5s}.hotKey(30 * sec), Stalled, "waited over 800"},
		{"a hot key among quiet ones", hotAmongQuiet(), Leaking, "expired key under a crowd took 8.0 calls"},
		{"one herd of 30", oneHerdOf(30), Leaking, "30 calls got through"},
		{"one herd of 19", oneHerdOf(19), Protected, ""},
		{"stores nothing", cache{storesNothing: true}.hotKey(15 * sec), Stampede, ""},
		{"stores nothing, coalescing", cache{storesNothing: true, coalesce: true}.hotKey(15 * sec), Leaking, "one shared cache"},
		{"stores nothing, seldom read", cache{storesNothing: true}.serve(15*sec, poisson(1, 15*sec, 0, 1)), Leaking, "saves the origin little"},
		{"ten private caches in step", cache{coalesce: true, instances: 10}.hotKey(15 * sec), Leaking, "10.0 calls"},
	} {
		t.Run(c.name, func(t *testing.T) { c.trace.bothWays(t, verdictIs(c.want, c.because)) })
	}
}

func TestQuietKeysHideAHotOneFromAmplification(t *testing.T) {
	wantBetween(t, "amplification", *hotAmongQuiet().simulated().Origin.Amplification, 1, 1.05)
}

func TestStaggeredPrivateCachesNeverPass(t *testing.T) {
	for _, duration := range []time.Duration{2 * sec, 3 * sec, 5300 * ms, 8 * sec, 10500 * ms, 30 * sec} {
		t.Run(fmt.Sprint(duration), func(t *testing.T) {
			for seed := range uint64(8) {
				private := cache{coalesce: true, instances: 10, staggered: true, seed: seed}
				tr := private.hotKey(duration)
				wantNoPass(t, tr.simulated())
				wantNoPass(t, tr.real())
				wantNoPass(t, tr.with(unknownTTL).real())

				// With nobody waiting, only the TTL gives them away, and only
				// once the key has been refilled a few times.
				if private.stale = true; duration >= 3*sec {
					wantNoPass(t, private.hotKey(duration).real())
				}
			}
		})
	}
}

func TestAPassWithoutATTLSaysWhatItLeftUntested(t *testing.T) {
	wantVerdict(t, cache{stale: true}.hotKey(15*sec).with(unknownTTL).real(), Protected, "TTL is not known")
}

func TestRefillsOnPurposeAreNotEarly(t *testing.T) {
	tr := cache{coalesce: true, ttl: 500 * ms}.hotKey(5 * sec).with(func(c *Config) { c.TTL = time.Minute })
	wantNoPass(t, tr.real())
	for _, call := range tr.calls {
		tr.invalidations = append(tr.invalidations, Invalidation{At: call.Start})
	}
	tr.bothWays(t, verdictIs(Protected, ""))
}

func TestErrorsStallARunAboveOnePercent(t *testing.T) {
	for every, want := range map[int]Verdict{90: Stalled, 110: Protected} {
		tr := cache{coalesce: true}.hotKey(15 * sec)
		for i := 0; i < len(tr.requests); i += every {
			tr.requests[i].Outcome = TimedOut
		}
		tr.bothWays(t, verdictIs(want, ""))
	}
}

func TestOneSlowHerdStallsARun(t *testing.T) {
	// The median reader waits for half of the gap, and the limit is 800 ms.
	for took, want := range map[time.Duration]Verdict{1400 * ms: Protected, 1800 * ms: Stalled} {
		slowOnce := func(start time.Duration) (time.Duration, bool) {
			if start < 6*sec {
				return took, false
			}
			return usualT, false
		}
		cache{coalesce: true, origin: slowOnce}.hotKey(100*sec).bothWays(t, verdictIs(want, ""))
	}
}

func TestLoneReadersCanStallARun(t *testing.T) {
	slow := func(time.Duration) (time.Duration, bool) { return 3 * sec, false }
	cache{coalesce: true, origin: slow}.serve(60*sec, poisson(1, 60*sec, 0, 1)).
		bothWays(t, verdictIs(Stalled, "median blocked request"))
}

func TestKeysLoadedTogether(t *testing.T) {
	// A fifth of the keys and the rate in the built-in scenario, which keeps each key's rate.
	for _, c := range []struct {
		ttl, jitter, duration time.Duration
		want                  Verdict
	}{
		{5 * sec, 0, 20 * sec, Stampede},
		{60 * sec, 0, 70 * sec, Stampede},
		{60 * sec, 10 * sec, 80 * sec, Protected},
		{300 * sec, 10 * sec, 320 * sec, Protected},
	} {
		t.Run(fmt.Sprint(c.ttl, "±", c.jitter), func(t *testing.T) {
			tr := cache{coalesce: true, ttl: c.ttl, jitter: c.jitter}.serve(c.duration, poisson(2000, c.duration, 0, 2000))
			tr.bothWays(t, func(t *testing.T, r Report) {
				wantVerdict(t, r, c.want, "")
				wantEqual(t, "amplification", *r.Origin.Amplification, 1)
				if c.want == Stampede {
					wantVerdict(t, r, Stampede, "jitter")
					wantBetween(t, "the wave's start", r.Waves[0].Start, Seconds(c.ttl), Seconds(c.ttl+usualT))
					// 2000 × (1 − e^−0.2) = 363, with a deviation of 17.
					wantBetween(t, "the wave's keys", r.Waves[0].Keys, 300, 430)
				}
			})
		})
	}
}

func TestAColdStartIsAWaveWithAnEcho(t *testing.T) {
	tr := cache{coalesce: true, cold: true, ttl: 20 * sec}.serve(30*sec, poisson(5000, 30*sec, 0, 1000))
	tr.bothWays(t, func(t *testing.T, r Report) {
		wantVerdict(t, r, Stampede, "echoes one TTL later")
		wantVerdict(t, r, Stampede, "--prime")
		if len(r.Waves) != 2 || !r.Waves[0].Cold || r.Waves[1].Cold {
			t.Fatalf("got %+v, want a cold wave and then an expired one", r.Waves)
		}
		wantBetween(t, "the echo's start", r.Waves[1].Start, Seconds(20*sec), Seconds(21*sec))
	})
}

func TestSteadyRefillsAreNoWave(t *testing.T) {
	// Over a fifth of the keys being read are refilling, but all the time.
	r := cache{coalesce: true, staggered: true}.serve(20*sec, poisson(1000, 20*sec, 0, 2000)).simulated()
	wantBetween(t, "peak concurrency", *r.Origin.PeakConcurrency, 50, 120)
	wantEqual(t, "waves", len(r.Waves), 0)
}
