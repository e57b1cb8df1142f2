package traffic_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/traffic"
)

const (
	ms  = time.Millisecond
	sec = time.Second
)

func read(s traffic.Schedule) (all []traffic.Arrival) {
	cursor := s.Open()
	for a, ok := cursor.Next(); ok; a, ok = cursor.Next() {
		all = append(all, a)
	}
	return all
}

func over(duration time.Duration, streams ...traffic.Stream) traffic.Schedule {
	return traffic.Schedule{Seed: 1, Duration: duration, Streams: streams}
}

func counts(s traffic.Schedule, slice time.Duration) []float64 {
	each := make([]float64, s.Duration/slice)
	for _, a := range read(s) {
		each[a.At/slice]++
	}
	return each
}

func moments(values []float64) (mean, variance float64) {
	n := float64(len(values))
	for _, v := range values {
		mean += v / n
	}
	for _, v := range values {
		variance += (v - mean) * (v - mean) / (n - 1)
	}
	return mean, variance
}

func TestCountsFollowTheAreaUnderTheRate(t *testing.T) {
	for _, even := range []bool{true, false} {
		spike := traffic.Spike{Rate: 100, Peak: 4100, At: sec, Rise: sec, Hold: sec, Decay: 2 * sec, Even: even}
		for name, c := range map[string]struct {
			stream traffic.Stream
			want   []float64 // in each second
		}{
			"steady":      {traffic.Stream{Shape: traffic.Steady{Rate: 5000, Even: even}}, []float64{5000, 5000}},
			"silent":      {traffic.Stream{Shape: traffic.Steady{Even: even}}, []float64{0}},
			"ramp up":     {traffic.Stream{Shape: traffic.Ramp{To: 6000, Even: even}}, []float64{1000, 3000, 5000}},
			"ramp down":   {traffic.Stream{Shape: traffic.Ramp{Rate: 6000, Even: even}}, []float64{5000, 3000, 1000}},
			"bound ramp":  {traffic.Stream{Shape: traffic.Ramp{To: 4000, Even: even}, From: sec, Until: 3 * sec}, []float64{0, 1000, 3000, 0}},
			"spike":       {traffic.Stream{Shape: spike}, []float64{100, 2100, 4100, 3100, 1100, 100}},
			"cut spike":   {traffic.Stream{Shape: spike, From: 1500 * ms}, []float64{0, 1550, 4100, 3100}},
			"sheer spike": {traffic.Stream{Shape: traffic.Spike{Peak: 900, At: sec, Hold: sec, Even: even}}, []float64{0, 900, 0}},
		} {
			s, total := over(time.Duration(len(c.want))*sec, c.stream), 0.0
			for i, got := range counts(s, sec) {
				margin := 4 * math.Sqrt(c.want[i])
				if even {
					margin = min(1, margin)
				}
				if total += c.want[i]; math.Abs(got-c.want[i]) > margin {
					t.Errorf("%s, even %v: %v in second %d, want %v", name, even, got, i, c.want[i])
				}
			}
			if math.Abs(s.Expected()-total) > 1e-6 {
				t.Errorf("%s: expected %v, want %v", name, s.Expected(), total)
			}
		}
	}
}

func TestEvenArrivalsAreExact(t *testing.T) {
	steady := read(over(1100*ms, traffic.Stream{Shape: traffic.Steady{Rate: 100, Even: true}}))
	ramp := read(over(10*sec, traffic.Stream{Shape: traffic.Ramp{To: 20, Even: true}})) // t² arrivals by time t
	if len(steady) != 110 || len(ramp) != 100 {
		t.Fatalf("%d and %d arrivals, want 110 and 100", len(steady), len(ramp))
	}
	for i := range ramp {
		if steady[i].At != time.Duration(i)*10*ms || math.Abs(ramp[i].At.Seconds()-math.Sqrt(float64(i))) > 1e-8 {
			t.Fatalf("arrival %d: steady at %v, ramp at %v", i, steady[i].At, ramp[i].At)
		}
	}
}

func TestPoissonVarianceEqualsItsMean(t *testing.T) {
	s := over(400*sec, traffic.Stream{Shape: traffic.Steady{Rate: 200}})
	overTime := counts(s, 100*ms)
	// Neighbouring seeds must be as unlike as any others.
	overSeeds := make([]float64, len(overTime))
	for i := range overSeeds {
		s.Seed, s.Duration = uint64(i), 100*ms
		overSeeds[i] = float64(len(read(s)))
	}
	for _, sample := range [][]float64{overTime, overSeeds} {
		if mean, variance := moments(sample); math.Abs(mean-20) > 0.3 || math.Abs(variance-20) > 2 {
			t.Errorf("mean %.2f and variance %.2f, want 20", mean, variance)
		}
	}
}

func TestBursts(t *testing.T) {
	repeating := traffic.Burst{At: sec, Size: 3, Every: 2 * sec}
	for name, c := range map[string]struct {
		stream traffic.Stream
		want   []float64
	}{
		"once":       {traffic.Stream{Shape: traffic.Burst{At: sec, Size: 100}}, []float64{0, 100, 0}},
		"at the end": {traffic.Stream{Shape: traffic.Burst{At: 2 * sec, Size: 100}}, []float64{0, 0}},
		"too early":  {traffic.Stream{Shape: traffic.Burst{Size: 100}, From: sec}, []float64{0, 0}},
		"repeating":  {traffic.Stream{Shape: repeating}, []float64{0, 3, 0, 3, 0}},
		"bound":      {traffic.Stream{Shape: repeating, From: 2 * sec, Until: 7 * sec}, []float64{0, 0, 0, 3, 0, 3, 0, 0}},
	} {
		s := over(time.Duration(len(c.want))*sec, c.stream)
		all := read(s)
		if got := counts(s, sec); !slices.Equal(got, c.want) || s.Expected() != float64(len(all)) {
			t.Errorf("%s: got %v, expected %v, want %v", name, got, s.Expected(), c.want)
		}
		if slices.ContainsFunc(all, func(a traffic.Arrival) bool { return a.At%sec != 0 }) {
			t.Errorf("%s: a burst is not at one instant", name)
		}
	}
}

func TestAClumpSharesAKeyAndFillsItsSpread(t *testing.T) {
	const size = 50
	for _, spread := range []time.Duration{0, 50 * ms, 3 * sec} { // the last overlap
		// One clump a second, each with the next key.
		s := over(200*sec, traffic.Stream{
			Shape: traffic.Clumps{Rate: size, Size: size, Spread: spread, Even: true},
			Keys:  traffic.Keys{Count: 1000, Pick: traffic.Cycle},
		})
		sizes := make([]int, 190)
		var shares []float64
		for _, a := range read(s) {
			offset := a.At - time.Duration(a.Key)*sec
			if offset < 0 || offset > spread {
				t.Fatalf("spread %v: %+v is outside its clump", spread, a)
			}
			if a.Key < len(sizes) {
				sizes[a.Key]++
				shares = append(shares, float64(offset)/float64(spread))
			}
		}
		if slices.Min(sizes) != size || slices.Max(sizes) != size {
			t.Errorf("spread %v: sizes %v", spread, sizes)
		}
		if mean, variance := moments(shares); spread > 0 && (math.Abs(mean-0.5) > 0.015 || math.Abs(variance-1.0/12) > 0.004) {
			t.Errorf("spread %v: mean %.3f and variance %.4f are not uniform", spread, mean, variance)
		}
	}
}

func TestPoissonClumpsKeepTheMeanAndMultiplyTheVariance(t *testing.T) {
	s := over(3000*sec, traffic.Stream{Shape: traffic.Clumps{Rate: 40, Size: 10, Spread: ms}})
	if mean, variance := moments(counts(s, sec)); math.Abs(mean-40) > 1.5 || math.Abs(variance-400) > 45 {
		t.Errorf("mean %.1f and variance %.0f, want 40 and 400", mean, variance)
	}
}

func picks(keys traffic.Keys, count int) []int {
	all := make([]int, 0, count)
	for _, a := range read(over(sec, traffic.Stream{Shape: traffic.Burst{Size: count}, Keys: keys})) {
		all = append(all, a.Key)
	}
	return all
}

func TestKeysFollowTheirExactDistribution(t *testing.T) {
	const draws = 100_000
	for _, count := range []int{2, 50, 1000} {
		for _, skew := range []float64{0, 0.01, 0.6, 1 - 1e-12, 1, 1.3, 4, 60} {
			seen, total := make([]float64, count), 0.0
			for _, key := range picks(traffic.Keys{Count: count, Pick: traffic.Zipf, Skew: skew}, draws) {
				seen[key]++
			}
			for rank := range count {
				total += math.Pow(float64(rank+1), -skew)
			}
			// Kolmogorov–Smirnov, which a true sample fails once in 10,000.
			gap := 0.0
			for rank := range count {
				if gap += seen[rank]/draws - math.Pow(float64(rank+1), -skew)/total; math.Abs(gap) > 2.23/math.Sqrt(draws) {
					t.Fatalf("%d keys, skew %v: off by %.4f at rank %d", count, skew, gap, rank)
				}
			}
		}
	}
}

func TestCycleTakesEachKeyInTurn(t *testing.T) {
	keys := traffic.Keys{Count: 3, Pick: traffic.Cycle, Number: func(rank int) int { return 10 + rank }}
	if got := picks(keys, 5); !slices.Equal(got, []int{10, 11, 12, 10, 11}) {
		t.Errorf("got %v", got)
	}
}
