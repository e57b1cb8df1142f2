package probe

import "time"

// A Timeline is the run in slices of equal width, from time 0 until the last
// call ended. Every series has one value a slice, and there are at most 1,200.
// Peaks are kept as peaks, so a short spike shows in a long run.
type Timeline struct {
	Width Millis `json:"width_ms"`

	// These go by the time at which a request was scheduled.
	Arrivals   []int64  `json:"arrivals"`
	Errors     []int64  `json:"errors"` // failed or timed out
	MaxLatency []Millis `json:"max_latency_ms"`
	// PeakArrivalRate is the arrivals a second in a slice's busiest 100ms. It is
	// nil unless the slices are wider than that.
	PeakArrivalRate []int64 `json:"peak_arrival_rate,omitempty"`

	Calls        []int64 `json:"calls"` // by their start
	PeakInFlight []int64 `json:"peak_in_flight"`
}

const (
	// plannedSlices is the most that the schedule itself takes. The rest of
	// maxSlices is for calls that outlive it.
	plannedSlices = 600
	maxSlices     = 2 * plannedSlices
	// tenth is the time over which a peak of arrivals is taken.
	tenth = 100 * time.Millisecond
)

type slice struct {
	arrivals, errors, calls, peakInFlight int64
	peakArrivals                          int64 // in one tenth
	maxLatency                            time.Duration
}

// A slicer builds a Timeline from times that never go back.
type slicer struct {
	width  time.Duration
	slices []slice
	end    time.Duration // of the last slice

	tenthEnd time.Duration
	inTenth  int64
}

func newSlicer(duration time.Duration) slicer {
	return slicer{width: roundWidth(duration / plannedSlices)}
}

// roundWidth is the first of 1ms, 2ms, 5ms, 10ms and so on that is no less than least.
func roundWidth(least time.Duration) time.Duration {
	for decade := time.Millisecond; ; decade *= 10 {
		for _, width := range []time.Duration{decade, 2 * decade, 5 * decade} {
			if least <= width {
				return width
			}
		}
	}
}

// at returns the slice that holds now. Slices added on the way start with the
// calls that were in flight all through them.
func (s *slicer) at(now time.Duration, inFlight int64) *slice {
	for now >= s.end {
		if len(s.slices) == maxSlices {
			s.widen()
		}
		s.slices = append(s.slices, slice{peakInFlight: inFlight})
		s.end += s.width
	}
	return &s.slices[len(s.slices)-1]
}

// arrive counts an arrival in the slice that holds now.
func (s *slicer) arrive(now time.Duration, in *slice) {
	if now >= s.tenthEnd {
		s.tenthEnd, s.inTenth = now.Truncate(tenth)+tenth, 0
	}
	s.inTenth++
	in.arrivals++
	in.peakArrivals = max(in.peakArrivals, s.inTenth)
}

func (s *slicer) widen() {
	for i := range len(s.slices) / 2 {
		a, b := s.slices[2*i], s.slices[2*i+1]
		s.slices[i] = slice{
			arrivals: a.arrivals + b.arrivals, errors: a.errors + b.errors, calls: a.calls + b.calls,
			peakInFlight: max(a.peakInFlight, b.peakInFlight), maxLatency: max(a.maxLatency, b.maxLatency),
			peakArrivals: max(a.peakArrivals, b.peakArrivals),
		}
	}
	s.slices = s.slices[:len(s.slices)/2]
	s.width *= 2
}

func (s *slicer) timeline(sawOrigin bool) Timeline {
	t := Timeline{Width: Millis(s.width)}
	for _, slice := range s.slices {
		t.Arrivals = append(t.Arrivals, slice.arrivals)
		t.Errors = append(t.Errors, slice.errors)
		t.MaxLatency = append(t.MaxLatency, Millis(slice.maxLatency))
		if s.width > tenth {
			t.PeakArrivalRate = append(t.PeakArrivalRate, slice.peakArrivals*int64(time.Second/tenth))
		}
		if sawOrigin {
			t.Calls = append(t.Calls, slice.calls)
			t.PeakInFlight = append(t.PeakInFlight, slice.peakInFlight)
		}
	}
	return t
}
