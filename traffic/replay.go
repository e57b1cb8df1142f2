package traffic

import (
	"math"
	"math/rand/v2"
	"sort"
	"time"
)

// Replay is recorded arrivals, which begin where their stream does. Its slices
// are only read, and never copied.
type Replay struct {
	At []time.Duration // sorted
	// Rank is each arrival's key, as a rank among the stream's Keys. If it is
	// nil, each arrival picks its key as in any other shape.
	Rank []int32
	// Variant, if set, is each arrival's [Arrival.Variant].
	Variant []uint8
	// Speed divides the times. Zero is 1.
	Speed float64
	// Even sends as many arrivals at equal gaps, each picking its key.
	Even bool
}

// Last is when the last arrival comes, counted from the stream's start.
func (r Replay) Last() time.Duration {
	if len(r.At) == 0 {
		return 0
	}
	return r.time(len(r.At) - 1)
}

func (r Replay) time(i int) time.Duration {
	if r.Speed == 0 || r.Speed == 1 {
		return r.At[i]
	}
	// The cap leaves room to add the stream's start.
	return time.Duration(min(math.Round(float64(r.At[i])/r.Speed), math.MaxInt64/2))
}

// count is how many of the arrivals come within the span.
func (r Replay) count(within span) int {
	return sort.Search(len(r.At), func(i int) bool { return r.time(i) >= within.until-within.from })
}

func (Replay) profile(span) []segment { return nil }

func (r Replay) expected(within span) float64 { return float64(r.count(within)) }

func (r Replay) open(within span, _ *rand.Rand, pick picker) source {
	return &replaySource{Replay: r, within: within, end: r.count(within), pick: pick}
}

type replaySource struct {
	Replay
	within    span
	read, end int
	pick      picker
	number    func(rank int) int // as in Keys
}

func (r *replaySource) next() (time.Duration, int, bool) {
	if r.read == r.end {
		return 0, 0, false
	}
	i := r.read
	r.read++
	switch {
	case r.Even:
		return r.within.from + time.Duration(float64(r.within.until-r.within.from)*float64(i)/float64(r.end)), r.pick(), true
	case r.Rank == nil:
		return r.within.from + r.time(i), r.pick(), true
	case r.number == nil:
		return r.within.from + r.time(i), int(r.Rank[i]), true
	}
	return r.within.from + r.time(i), r.number(int(r.Rank[i])), true
}

// variant is that of the arrival that next gave last.
func (r *replaySource) variant() uint8 {
	if r.Variant == nil {
		return 0
	}
	return r.Variant[r.read-1]
}
