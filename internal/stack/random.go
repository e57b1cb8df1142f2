package stack

import (
	"math/rand/v2"
	"sync"
)

// A purpose numbers a random source. Each has its own, so that a strategy which
// draws more often does not change, say, the instance that a request goes to.
type purpose uint64

// The traffic schedule numbers its sources from 0, under the same seed.
const (
	forOrigin purpose = 1<<32 + iota
	forInstances
	forStrategy
	forAges
)

// newRandom returns a generator that is safe for concurrent use.
func newRandom(seed uint64, use purpose) *rand.Rand {
	// Nearby seeds give PCG similar first outputs, so those are thrown away.
	source := &lockedSource{pcg: rand.NewPCG(seed, uint64(use))}
	source.Uint64()
	source.pcg.Seed(source.Uint64(), source.Uint64())
	return rand.New(source)
}

type lockedSource struct {
	mu  sync.Mutex
	pcg *rand.PCG // guarded by mu
}

func (s *lockedSource) Uint64() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pcg.Uint64()
}
