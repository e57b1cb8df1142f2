package traffic

import (
	"math/rand/v2"
	"time"
)

// A Shape says when a stream's requests arrive. Rates are per second, and
// times count from the start of the run.
type Shape interface {
	open(within span, random *rand.Rand, pick picker) source
	expected(within span) float64
	// profile is the nominal rate over time, or nil for a shape without one.
	profile(within span) []segment
}

// A source yields one stream's arrivals in time order.
type source interface {
	next() (at time.Duration, key int, ok bool)
}

// span is the half-open interval [from, until).
type span struct{ from, until time.Duration }

// Steady is traffic at a constant rate.
type Steady struct {
	Rate float64
	Even bool // equal gaps, in place of Poisson arrivals
}

func (s Steady) profile(within span) []segment {
	return clip(within, segment{within, s.Rate, s.Rate})
}

func (s Steady) expected(within span) float64 { return area(s.profile(within)) }

func (s Steady) open(within span, random *rand.Rand, pick picker) source {
	return newFlow(s.profile(within), s.Even, random, pick)
}

// Ramp is traffic whose rate moves in a straight line over its stream.
type Ramp struct {
	Rate, To float64
	Even     bool
}

func (r Ramp) profile(within span) []segment {
	return clip(within, segment{within, r.Rate, r.To})
}

func (r Ramp) expected(within span) float64 { return area(r.profile(within)) }

func (r Ramp) open(within span, random *rand.Rand, pick picker) source {
	return newFlow(r.profile(within), r.Even, random, pick)
}

// Spike is traffic at Rate that climbs to Peak from At, holds there, and falls
// back in a straight line.
type Spike struct {
	Rate, Peak            float64
	At, Rise, Hold, Decay time.Duration
	Even                  bool
}

func (s Spike) profile(within span) []segment {
	top := s.At + s.Rise
	fall := top + s.Hold
	calm := fall + s.Decay
	return clip(within,
		segment{span{0, s.At}, s.Rate, s.Rate},
		segment{span{s.At, top}, s.Rate, s.Peak},
		segment{span{top, fall}, s.Peak, s.Peak},
		segment{span{fall, calm}, s.Peak, s.Rate},
		segment{span{calm, within.until}, s.Rate, s.Rate},
	)
}

func (s Spike) expected(within span) float64 { return area(s.profile(within)) }

func (s Spike) open(within span, random *rand.Rand, pick picker) source {
	return newFlow(s.profile(within), s.Even, random, pick)
}
