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

	Calls        []int64 `json:"calls"` // by their start
	PeakInFlight []int64 `json:"peak_in_flight"`
}

const (
	// plannedSlices is the most that the schedule itself takes. The rest of
	// maxSlices is for calls that outlive it.
	plannedSlices = 600
	maxSlices     = 2 * plannedSlices
)

type slice struct {
	arrivals, errors, calls, peakInFlight int64
	maxLatency                            time.Duration
}

// A slicer builds a Timeline from times that never go back.
type slicer struct {
	width  time.Duration
	slices []slice
	end    time.Duration // of the last slice
}

func newSlicer(duration time.Duration) slicer {
	for decade := time.Millisecond; ; decade *= 10 {
		for _, width := range []time.Duration{decade, 2 * decade, 5 * decade} {
			if duration/plannedSlices <= width {
				return slicer{width: width}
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

func (s *slicer) widen() {
	for i := range len(s.slices) / 2 {
		a, b := s.slices[2*i], s.slices[2*i+1]
		s.slices[i] = slice{
			arrivals: a.arrivals + b.arrivals, errors: a.errors + b.errors, calls: a.calls + b.calls,
			peakInFlight: max(a.peakInFlight, b.peakInFlight), maxLatency: max(a.maxLatency, b.maxLatency),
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
		if sawOrigin {
			t.Calls = append(t.Calls, slice.calls)
			t.PeakInFlight = append(t.PeakInFlight, slice.peakInFlight)
		}
	}
	return t
}
