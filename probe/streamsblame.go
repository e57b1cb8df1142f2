package probe

import (
	"cmp"
	"slices"
	"time"
)

const (
	// A request is slow if it took this many times the stream's slow call, or
	// this many times that again of its usual one.
	slowedFactor = 2
	// slowedShare of a stream's slow moments must fall in another's crowding, and
	// they must be slowedContrast times as common there as elsewhere.
	slowedShare    = 0.8
	slowedContrast = 2
)

// blame finds the streams that suffer from another's herds and start none.
func (p *Probe) blame(streams []StreamReport) {
	p.blameOn(streams, func(culprit, _ *StreamReport) bool { return startsHerds(culprit) })
	// Calls that pile up behind a herd look like a wave, and two waves have no culprit.
	p.blameOn(streams, func(culprit, victim *StreamReport) bool {
		return len(culprit.Waves) > 0 && len(victim.Waves) == 0
	})
}

func (p *Probe) blameOn(streams []StreamReport, suspect func(culprit, victim *StreamReport) bool) {
	for i, part := range p.split.parts {
		victim := &streams[i]
		if victim.SlowedBy != "" || victim.Verdict == Leaking || startsHerds(victim) {
			continue
		}
		var worst int64
		for j := range streams {
			culprit := &streams[j]
			peak := culprit.Origin.PeakConcurrency
			if i == j || peak == nil || *peak <= worst || culprit.Verdict != Stampede && culprit.Verdict != Leaking {
				continue
			}
			if suspect(culprit, victim) && slowDuring(victim.Timeline, part.config, culprit.Timeline) {
				// A pile-up behind a herd is that herd's doing.
				victim.SlowedBy, worst = cmp.Or(culprit.SlowedBy, culprit.Name), *peak
			}
		}
	}
}

// startsHerds leaves out a herd that is large only because its gap was long.
func startsHerds(r *StreamReport) bool {
	return slices.ContainsFunc(r.Herds, func(h Herd) bool { return min(h.Size, h.LambdaT) >= stampedeSize })
}

// slowDuring reports whether a stream was slow while another had a crowd of
// calls at the origin, and was seen to be well at other times.
func slowDuring(own Timeline, config Config, other Timeline) bool {
	limit := Millis(max(leastStall, slowedFactor*min(config.SlowT, slowedFactor*config.T)) + config.Lag)
	var inside, outside struct{ all, slow int64 }
	width := time.Duration(own.Width)
	// A queue outlasts the herd that made it, for as long as someone waits in it.
	var queueEnd time.Duration
	for i, arrivals := range own.Arrivals {
		if arrivals == 0 {
			continue
		}
		moments, from := &outside, time.Duration(i)*width
		crowded := from < queueEnd || other.crowded(from, from+width+config.T)
		if crowded {
			moments = &inside
		}
		moments.all++
		if own.Errors[i] > 0 || own.MaxLatency[i] > limit {
			if moments.slow++; crowded {
				queueEnd = max(queueEnd, from+width+time.Duration(own.MaxLatency[i]))
			}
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
