package traffic

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/stampede/stampede/internal/queue"
)

// Clumps is traffic that comes in groups. The Size requests of a clump share
// one key and fall at random within Spread. Rate is the mean of all requests.
type Clumps struct {
	Rate   float64
	Size   int
	Spread time.Duration
	Even   bool // equal gaps between clumps, in place of Poisson ones
}

func (c Clumps) profile(within span) []segment { return Steady{Rate: c.Rate}.profile(within) }

func (c Clumps) expected(within span) float64 { return area(c.profile(within)) }

func (c Clumps) open(within span, random *rand.Rand, pick picker) source {
	c.Size = max(c.Size, 1)
	s := &clumpSource{
		Clumps: c,
		until:  within.until,
		starts: Steady{Rate: c.Rate / float64(c.Size), Even: c.Even}.open(within, random, pick),
		random: random,
	}
	s.drawStart()
	return s
}

type clumpSource struct {
	Clumps
	until  time.Duration
	starts source
	random *rand.Rand

	upcoming   clump
	upcomingAt time.Duration
	underway   queue.Timed[clump] // by the time of each clump's next request
}

type clump struct {
	key, left int
	end       time.Duration
}

func (s *clumpSource) drawStart() {
	at, key, ok := s.starts.next()
	s.upcoming, s.upcomingAt = clump{key: key, left: s.Size, end: at + s.Spread}, at
	if !ok {
		s.upcomingAt = queue.Never
	}
}

func (s *clumpSource) next() (time.Duration, int, bool) {
	for s.upcomingAt < s.underway.NextAt() {
		s.place(s.upcoming, s.upcomingAt)
		s.drawStart()
	}
	if s.underway.NextAt() >= s.until {
		return 0, 0, false
	}
	at, c := s.underway.Pop()
	if c.left--; c.left > 0 {
		s.place(c, at)
	}
	return at, c.key, true
}

// place draws the earliest of the clump's remaining uniform times, which
// yields them in order without holding them all.
func (s *clumpSource) place(c clump, after time.Duration) {
	share := -math.Expm1(-s.random.ExpFloat64() / float64(c.left))
	s.underway.Push(after+time.Duration(share*float64(c.end-after)), c)
}
