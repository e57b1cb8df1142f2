package inspect

import (
	"math"
	"slices"
	"time"

	"github.com/stampede/stampede/probe"
)

// With less than these, a variance would be mostly noise.
const (
	minWindows  = 25
	minRequests = 30
)

// Clumping is the variance of the counts in windows of one width, over that of
// Poisson arrivals: 1 for random arrivals, 0 for even ones, and N for clumps of N.
type Clumping struct {
	Window  probe.Millis `json:"window_ms"`
	All     float64      `json:"all"`
	SameKey float64      `json:"same_key"`
	// Noise is how far from 1 chance alone may take either figure.
	Noise float64 `json:"noise"`
}

// moments sums the powers of each window's bend, which is its count twice less
// those of its neighbours. Unlike a distance from the mean, a bend is 0 for a
// rate that climbs or falls steadily.
type moments struct{ requests, squares, cubes, sixths float64 }

func (m *moments) add(other moments) {
	m.requests += other.requests
	m.squares += other.squares
	m.cubes += other.cubes
	m.sixths += other.sixths
}

// A bend's weights are -1, 2 and -1. Their squares sum to 6, and so do their cubes.
const bendGain = 6

func (m moments) dispersion() float64 {
	if m.requests == 0 {
		return 1
	}
	return m.squares / bendGain / m.requests
}

// bends visits each window that has arrivals or is next to some, among the
// first whole windows. The two at the ends lack a neighbour, and are left out.
func bends(times []time.Duration, width time.Duration, whole int64, visit func(window int64, m moments)) {
	var before, count, window int64 = 0, 0, -2
	step := func(after int64) {
		if window >= 1 && window < whole-1 {
			bend := float64(2*count - before - after)
			cube := bend * bend * bend
			visit(window, moments{float64(before+count+after) / 3, bend * bend, cube, cube * cube})
		}
		before, count, window = count, after, window+1
	}
	for next, arrivals := range windows(slices.Values(times), width, 0) {
		for window < next-1 && before+count > 0 {
			step(0)
		}
		window = next - 1
		step(arrivals)
	}
	step(0)
	step(0)
}

// measurable keeps the widths that the log is long enough and exact enough for.
func (l *Log) measurable(widths ...time.Duration) []time.Duration {
	return slices.DeleteFunc(widths, func(width time.Duration) bool {
		return len(l.byKey) < minRequests || l.wholeWindows(width) < minWindows || l.trace.Coarse && width < time.Second
	})
}

func (l *Log) wholeWindows(width time.Duration) int64 { return int64(l.last() / width) }

// noise is about one standard error of a dispersion of 1.
func (l *Log) noise(width time.Duration) float64 {
	return 2 / math.Sqrt(float64(min(l.wholeWindows(width), int64(len(l.byKey)))))
}

func (l *Log) dispersion(times []time.Duration, width time.Duration) (sum moments) {
	bends(times, width, l.wholeWindows(width), func(_ int64, m moments) { sum.add(m) })
	return sum
}

func (l *Log) clumping() []Clumping {
	figures := []Clumping{}
	for _, width := range l.measurable(10*time.Millisecond, 100*time.Millisecond, time.Second, 10*time.Second) {
		var sameKey moments
		for key := range l.keys() {
			sameKey.add(l.dispersion(l.timesOf(key), width))
		}
		figures = append(figures, Clumping{probe.Millis(width), l.dispersion(l.trace.At, width).dispersion(), sameKey.dispersion(), 3 * l.noise(width)})
	}
	return figures
}
