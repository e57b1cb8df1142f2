package traffic_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/stampede/stampede/traffic"
)

func shareOf(t rapid.TB, s traffic.Schedule, index, count int) []traffic.Arrival {
	mine, err := s.Share(context.Background(), index, count)
	if err != nil {
		t.Fatal(err)
	}
	return read(mine)
}

func countEach(arrivals []traffic.Arrival) map[traffic.Arrival]int {
	counts := map[traffic.Arrival]int{}
	for _, a := range arrivals {
		counts[a]++
	}
	return counts
}

func streamToShare(t *rapid.T) traffic.Stream {
	size, at := rapid.IntRange(1, 60).Draw(t, "size"), time.Duration(rapid.IntRange(0, 2500).Draw(t, "ms"))*time.Millisecond
	log := traffic.Replay{Speed: 2}
	for i := range size {
		log.At, log.Rank, log.Variant = append(log.At, time.Duration(i/3)*at/8), append(log.Rank, int32(i%4)), append(log.Variant, uint8(i%5))
	}
	shapes := []traffic.Shape{
		traffic.Steady{Rate: float64(size)}, traffic.Steady{Rate: float64(size), Even: true},
		traffic.Burst{At: at, Size: size}, traffic.Burst{Size: size, Every: at + sec/4},
		traffic.Clumps{Rate: 50, Size: size, Spread: at / 10}, log,
	}
	keys := []traffic.Keys{{Count: 1}, {Count: 6, Pick: traffic.Cycle}, {Count: 50}}
	return traffic.Stream{Shape: rapid.SampledFrom(shapes).Draw(t, "shape"), Keys: rapid.SampledFrom(keys).Draw(t, "keys")}
}

func TestSharesAreTheWholeScheduleInEvenParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := over(2*sec, rapid.SliceOfN(rapid.Custom(streamToShare), 1, 4).Draw(t, "streams")...)
		s.Seed = rapid.Uint64().Draw(t, "seed")
		count := rapid.IntRange(1, 9).Draw(t, "count")
		whole := read(s)
		// A stretch of one stream, which may be a single instant.
		var from, to traffic.Arrival
		if len(whole) > 0 {
			from = rapid.SampledFrom(whole).Draw(t, "from")
			to = rapid.SampledFrom([]traffic.Arrival{from, rapid.SampledFrom(whole).Draw(t, "to")}).Draw(t, "end")
		}
		var together []traffic.Arrival
		var sizes, stretches []int
		for index := range count {
			mine := shareOf(t, s, index, count)
			together, sizes = append(together, mine...), append(sizes, len(mine))
			if !slices.IsSortedFunc(mine, func(a, b traffic.Arrival) int { return int(a.At - b.At) }) {
				t.Fatalf("share %d is out of order", index)
			}
			mine = slices.DeleteFunc(mine, func(a traffic.Arrival) bool { return a.Stream != from.Stream || a.At < from.At || a.At > to.At })
			stretches = append(stretches, len(mine))
		}
		if !maps.Equal(countEach(together), countEach(whole)) {
			t.Fatalf("the shares hold %v, and the whole %v", together, whole)
		}
		if slices.Max(sizes)-slices.Min(sizes) > 1 || slices.Max(stretches)-slices.Min(stretches) > 1 {
			t.Fatalf("shares of %v, and of %v in the stretch", sizes, stretches)
		}
	})
}

func TestAShareCanBeSharedAgain(t *testing.T) {
	s := over(sec, traffic.Stream{Shape: traffic.Steady{Rate: 100}}, traffic.Stream{Shape: traffic.Burst{Size: 17}})
	third, _ := s.Share(t.Context(), 1, 3)
	if halves := append(shareOf(t, third, 0, 2), shareOf(t, third, 1, 2)...); !maps.Equal(countEach(halves), countEach(read(third))) {
		t.Errorf("the halves hold %v of %v", halves, read(third))
	}
}

func TestShareRefusesABadIndexAndHeedsItsContext(t *testing.T) {
	endless := traffic.Stream{Shape: traffic.Steady{Rate: 1e9}}
	s := over(time.Hour, endless, endless)
	for _, bad := range [][2]int{{3, 3}, {-1, 3}, {0, 0}} {
		if _, err := s.Share(t.Context(), bad[0], bad[1]); err == nil {
			t.Errorf("share %d of %d was given", bad[0], bad[1])
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Share(ctx, 0, 2); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkShare gives what one of 20 shards pays to read an arrival of the whole schedule.
func BenchmarkShare(b *testing.B) {
	for _, keys := range []traffic.Keys{{Count: 1}, {Count: 1_000_000, Pick: traffic.Zipf, Skew: 0.8}} {
		b.Run(fmt.Sprint(keys.Count, "keys"), func(b *testing.B) {
			const rate, shards = 1_000_000, 20
			mine, _ := over(sec, traffic.Stream{Shape: traffic.Steady{Rate: rate}, Keys: keys}).Share(b.Context(), 0, shards)
			for b.Loop() {
				cursor := mine.Open()
				for more := true; more; {
					_, more = cursor.Next()
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/rate, "ns/arrival")
		})
	}
}
