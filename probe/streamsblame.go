package probe

import "time"

const (
	// A request is slow if it took this many times the stream's slow call, or
	// this many times that again of its usual one.
	slowedFactor = 2
	// slowedShare of a stream's slow moments must fall in another's crowding, and
	// they must be slowedContrast times as common there as elsewhere.
	slowedShare    = 0.8
	slowedContrast = 2
)

// blame finds the streams that suffer from another's herds and have none.
func (p *Probe) blame(streams []StreamReport) {
	for i, victim := range p.split.parts {
		r := &streams[i]
		if largest, _ := r.LargestHerd(); largest.Size >= stampedeSize || r.Verdict == Leaking {
			continue
		}
		var worst int64
		for j := range streams {
			culprit := &streams[j]
			peak := culprit.Origin.PeakConcurrency
			if i == j || peak == nil || *peak <= worst || culprit.Verdict != Stampede && culprit.Verdict != Leaking {
				continue
			}
			// Calls that pile up behind a herd look like a wave, but two waves have no culprit.
			if largest, _ := culprit.LargestHerd(); len(r.Waves) > 0 && largest.Size < stampedeSize {
				continue
			}
			if slowDuring(r.Timeline, victim.config, culprit.Timeline) {
				r.SlowedBy, worst = culprit.Name, *peak
			}
		}
	}
}

// slowDuring reports whether a stream was slow while another had a crowd of
// calls at the origin, and was seen to be well at other times.
func slowDuring(own Timeline, config Config, other Timeline) bool {
	limit := Millis(max(leastStall, slowedFactor*min(config.SlowT, slowedFactor*config.T)) + config.Lag)
	var inside, outside struct{ all, slow int64 }
	width := time.Duration(own.Width)
	for i, arrivals := range own.Arrivals {
		if arrivals == 0 {
			continue
		}
		moments, from := &outside, time.Duration(i)*width
		if other.crowded(from, from+width+config.T) {
			moments = &inside
		}
		moments.all++
		if own.Errors[i] > 0 || own.MaxLatency[i] > limit {
			moments.slow++
		}
	}
	return outside.all > 0 && share(inside.slow, inside.slow+outside.slow) >= slowedShare &&
		share(inside.slow, inside.all) > slowedContrast*share(outside.slow, outside.all)
}

func (t Timeline) crowded(from, to time.Duration) bool {
	width := time.Duration(t.Width)
	for i := int(from / width); i <= int(to/width) && i < len(t.PeakInFlight); i++ {
		if t.PeakInFlight[i] >= crowd {
			return true
		}
	}
	return false
}
