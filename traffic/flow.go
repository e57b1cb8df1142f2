package traffic

import (
	"math"
	"math/rand/v2"
	"time"
)

// A segment is a stretch of time over which the rate moves in a straight line.
type segment struct {
	span
	first, last float64
}

func (s segment) seconds() float64 { return (s.until - s.from).Seconds() }

func (s segment) slope() float64 { return (s.last - s.first) / s.seconds() }

func (s segment) rateAt(t time.Duration) float64 {
	return s.first + s.slope()*(t-s.from).Seconds()
}

func (s segment) area() float64 { return (s.first + s.last) / 2 * s.seconds() }

func area(profile []segment) float64 {
	total := 0.0
	for _, s := range profile {
		total += s.area()
	}
	return total
}

// clip keeps the parts of the segments that lie within the span.
func clip(within span, segments ...segment) []segment {
	var kept []segment
	for _, s := range segments {
		part := span{max(s.from, within.from), min(s.until, within.until)}
		if part.from < part.until {
			kept = append(kept, segment{part, s.rateAt(part.from), s.rateAt(part.until)})
		}
	}
	return kept
}

// A flow follows a rate that changes over time. It steps through the expected
// count of arrivals, by ones or by exponential draws, and maps each count back
// to the time at which the area under the rate reaches it.
type flow struct {
	rest        []segment
	area, slope float64 // of rest[0]
	count       float64 // where the next arrival lies, from the start of rest[0]
	even        bool
	random      *rand.Rand
	pick        picker
}

func newFlow(profile []segment, even bool, random *rand.Rand, pick picker) *flow {
	f := &flow{even: even, random: random, pick: pick}
	f.enter(profile)
	if !even {
		f.count = random.ExpFloat64()
	}
	return f
}

func (f *flow) enter(rest []segment) {
	f.rest = rest
	if len(rest) > 0 {
		f.area, f.slope = rest[0].area(), rest[0].slope()
	}
}

// roundingSlack keeps 100/s for 1.1 s at 110 arrivals, although the product of
// the two floats is a little above 110.
const roundingSlack = 1e-6

func (f *flow) next() (time.Duration, int, bool) {
	for len(f.rest) > 0 && f.count >= f.area-roundingSlack {
		f.count = max(0, f.count-f.area)
		f.enter(f.rest[1:])
	}
	if len(f.rest) == 0 {
		return 0, 0, false
	}
	s := &f.rest[0]
	var seconds float64
	switch {
	case f.slope == 0:
		seconds = f.count / s.first
	case f.count > 0:
		// The root of first·t + slope·t²/2 = count, in the form that stays
		// accurate for a gentle slope.
		seconds = 2 * f.count / (s.first + math.Sqrt(max(0, s.first*s.first+2*f.slope*f.count)))
	}
	if f.even {
		f.count++
	} else {
		f.count += f.random.ExpFloat64()
	}
	return min(s.from+time.Duration(seconds*1e9+0.5), s.until-1), f.pick(), true
}
