package probe

import (
	"slices"
	"testing"
	"time"
)

func TestTheCloseUpIsOfTheLargestHerd(t *testing.T) {
	const at = 31*time.Minute + 7*time.Millisecond
	onKey := func(key int, arrivals []Request) []Request {
		for i := range arrivals {
			arrivals[i].Key = key
		}
		return arrivals
	}
	// Smaller herds come before and after it, and an equal one later.
	arrivals := merged(burst(time.Minute, 40), onKey(1, burst(at, 100)), onKey(2, burst(40*time.Minute, 100)), onKey(3, burst(50*time.Minute, 60)))
	cache{cold: true}.serve(time.Hour, arrivals).bothWays(t, func(t *testing.T, r Report) {
		near := r.CloseUp
		start, width := time.Duration(near.Start), time.Duration(near.Width)
		wantBetween(t, "its start", near.Start, Seconds(at-usualT), Seconds(at))
		wantBetween(t, "slices", len(near.Arrivals), 60, closeUpSlices)
		wantEqual(t, "the burst", near.Arrivals[(at-start)/width], 100)
		wantEqual(t, "calls", sum(near.Calls), 100)
		wantEqual(t, "the peak", slices.Max(near.PeakInFlight), 100)
		busy := width * time.Duration(sum(near.PeakInFlight)/100)
		wantBetween(t, "the time in flight", Millis(busy), Millis(usualT), Millis(usualT+2*width))
		wantEqual(t, "the peak rate", slices.Max(r.Timeline.PeakArrivalRate), 1000)
	})
}

func TestACloseUpIsWholeOrAbsent(t *testing.T) {
	for _, c := range []struct {
		at, took time.Duration
		kept     bool
	}{
		{0, usualT, true}, {time.Minute - 1, usualT, true}, {30 * sec, 50 * usualT, true}, {30 * sec, time.Hour, false},
	} {
		origin := func(time.Duration) (time.Duration, bool) { return c.took, true }
		near := cache{cold: true, origin: origin}.serve(time.Minute, burst(c.at, 100)).simulated().CloseUp
		if wantEqual(t, "a close-up", near != nil, c.kept); near != nil {
			wantEqual(t, "arrivals", sum(near.Arrivals), 100)
			wantBetween(t, "slices", len(near.Arrivals), 40, closeUpSlices)
		}
	}
}

func TestTheHighestWaveHasItsOwnCloseUp(t *testing.T) {
	const at = 31 * time.Minute
	wave := func(at time.Duration, firstKey, keys int) []Request {
		arrivals := burst(at, keys)
		for i := range arrivals {
			arrivals[i].Key = firstKey + i
		}
		return arrivals
	}
	herd := burst(time.Minute, 40)
	arrivals := merged(herd, wave(10*time.Minute, 1000, 200), wave(at, 2000, 300), wave(50*time.Minute, 3000, 300))
	cache{cold: true}.serve(time.Hour, arrivals).bothWays(t, func(t *testing.T, r Report) {
		wantBetween(t, "its start", r.WaveCloseUp.Start, Seconds(at-3*usualT), Seconds(at))
		wantEqual(t, "its calls", sum(r.WaveCloseUp.Calls), 300)
		wantEqual(t, "its peak", slices.Max(r.WaveCloseUp.PeakInFlight), 300)
		wantEqual(t, "the herd's calls", sum(r.CloseUp.Calls), 40)
	})
	wantEqual(t, "a close-up with no wave", cache{cold: true}.serve(time.Hour, herd).simulated().WaveCloseUp != nil, false)
}
