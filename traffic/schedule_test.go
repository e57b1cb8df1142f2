package traffic_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stampede/stampede/traffic"
)

func TestMain(m *testing.M) {
	// These are defaults: the command line is read later.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func times(s traffic.Schedule, stream int) (all []time.Duration) {
	for _, a := range read(s) {
		if a.Stream == stream {
			all = append(all, a.At)
		}
	}
	return all
}

func TestStreamsAreIndependent(t *testing.T) {
	steady := traffic.Stream{Shape: traffic.Steady{Rate: 100}}
	alone, twins := over(sec, steady), over(sec, steady, steady)
	keyed := over(sec, traffic.Stream{Shape: steady.Shape, Keys: traffic.Keys{Count: 99, Pick: traffic.Zipf, Skew: 1}})
	reseeded := alone
	reseeded.Seed++
	want := times(alone, 0)
	if !slices.Equal(times(twins, 0), want) || !slices.Equal(times(keyed, 0), want) {
		t.Error("another stream, or other keys, moved the times")
	}
	if slices.Equal(times(twins, 1), want) || slices.Equal(times(reseeded, 0), want) {
		t.Error("another stream, or another seed, gave the same times")
	}
}

func TestPlanCountsStreamsTogether(t *testing.T) {
	s := over(3*sec,
		traffic.Stream{Shape: traffic.Steady{Rate: 100, Even: true}, Keys: traffic.Keys{Count: 70, Pick: traffic.Cycle}},
		traffic.Stream{Shape: traffic.Burst{At: sec, Size: 40}, Keys: traffic.Keys{Number: func(int) int { return 5000 }}},
	)
	want := traffic.Plan{Requests: 340, PeakRate: 140, Keys: 71, LargestBurst: 41, Last: 2990 * time.Millisecond}
	if got, err := s.Plan(t.Context()); got != want || err != nil {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestPlanStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := over(time.Hour, traffic.Stream{Shape: traffic.Steady{Rate: 1e9}}).Plan(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNominalPeak(t *testing.T) {
	steady := traffic.Steady{Rate: 100}
	for want, streams := range map[float64][]traffic.Stream{
		0:    {{Shape: traffic.Burst{Size: 1000}}},
		100:  {{Shape: steady, Until: 5 * sec}, {Shape: steady, From: 5 * sec}},
		130:  {{Shape: steady}, {Shape: traffic.Clumps{Rate: 30, Size: 200}}},
		400:  {{Shape: traffic.Ramp{To: 400}}, {Shape: traffic.Ramp{Rate: 400}}},
		1000: {{Shape: traffic.Ramp{To: 1000}}, {Shape: steady, Until: 5 * sec}},
		2500: {{Shape: traffic.Spike{Peak: 5000, At: 9 * sec, Rise: 2 * sec}}}, // the run ends halfway up
	} {
		if got := over(10*sec, streams...).NominalPeak(); math.Abs(got-want) > 1e-6 {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func drawStream(t *rapid.T) traffic.Stream {
	span := func() time.Duration { return time.Duration(rapid.IntRange(0, 30).Draw(t, "tenths")) * 100 * ms }
	rate := func() float64 { return rapid.Float64Range(0, 500).Draw(t, "rate") }
	size, even := rapid.IntRange(0, 40).Draw(t, "size"), rapid.Bool().Draw(t, "even")
	shapes := []traffic.Shape{
		traffic.Steady{Rate: rate(), Even: even},
		traffic.Ramp{Rate: rate(), To: rate(), Even: even},
		traffic.Spike{Rate: rate(), Peak: rate(), At: span(), Rise: span(), Hold: span(), Decay: span(), Even: even},
		traffic.Burst{At: span(), Size: size, Every: span()},
		traffic.Clumps{Rate: rate(), Size: size, Spread: span(), Even: even},
	}
	return traffic.Stream{
		Shape: rapid.SampledFrom(shapes).Draw(t, "shape"),
		Keys: traffic.Keys{
			Count: rapid.IntRange(1, 1_000_000).Draw(t, "keys"),
			Pick:  rapid.SampledFrom([]traffic.Pick{traffic.Uniform, traffic.Zipf, traffic.Cycle}).Draw(t, "pick"),
			Skew:  rapid.Float64Range(0, 5).Draw(t, "skew"),
		},
		From:  span(),
		Until: span(),
	}
}

func TestAnyScheduleIsPureOrderedAndInBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := over(2500*ms, rapid.SliceOfN(rapid.Custom(drawStream), 1, 4).Draw(t, "streams")...)
		s.Seed = rapid.Uint64().Draw(t, "seed")
		all := read(s)
		if !slices.Equal(all, read(s)) {
			t.Fatal("a second reading differs")
		}
		if !slices.IsSortedFunc(all, func(a, b traffic.Arrival) int {
			return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Stream, b.Stream))
		}) {
			t.Fatal("out of order")
		}
		for _, a := range all {
			stream := s.Streams[a.Stream]
			if a.At < stream.From || a.At >= min(s.Duration, cmp.Or(stream.Until, s.Duration)) || a.Key < 0 || a.Key >= stream.Keys.Count {
				t.Fatalf("%+v is outside its stream", a)
			}
		}
		if plan, err := s.Plan(context.Background()); err != nil || plan.Requests != int64(len(all)) {
			t.Fatalf("the plan has %d requests of %d: %v", plan.Requests, len(all), err)
		}
		if !(s.Expected() >= 0 && s.NominalPeak() >= 0) {
			t.Fatalf("expected %v, nominal peak %v", s.Expected(), s.NominalPeak())
		}
	})
}
