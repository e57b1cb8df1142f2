package traffic

import (
	"math/rand/v2"
	"time"
)

// Burst is Size requests at one instant. Each picks its own key.
type Burst struct {
	At    time.Duration
	Size  int
	Every time.Duration // repeats the burst, if above zero
}

func (Burst) profile(span) []segment { return nil }

// instants gives the first burst within the span, and how many there are.
func (b Burst) instants(within span) (first time.Duration, count int64) {
	first = b.At
	if first < within.from && b.Every > 0 {
		first += (within.from - first + b.Every - 1) / b.Every * b.Every
	}
	switch {
	case first < within.from || first >= within.until || b.Size <= 0:
		return 0, 0
	case b.Every <= 0:
		return first, 1
	}
	return first, int64((within.until-1-first)/b.Every) + 1
}

func (b Burst) expected(within span) float64 {
	_, count := b.instants(within)
	return float64(count) * float64(b.Size)
}

func (b Burst) open(within span, _ *rand.Rand, pick picker) source {
	first, count := b.instants(within)
	return &burstSource{Burst: b, at: first, burstsLeft: count, pick: pick}
}

type burstSource struct {
	Burst
	at         time.Duration
	burstsLeft int64
	sent       int // of the burst at b.at
	pick       picker
}

func (b *burstSource) next() (time.Duration, int, bool) {
	if b.sent == b.Size {
		b.at, b.sent = b.at+b.Every, 0
		b.burstsLeft--
	}
	if b.burstsLeft <= 0 {
		return 0, 0, false
	}
	b.sent++
	return b.at, b.pick(), true
}
