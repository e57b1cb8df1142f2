package strategy

import (
	"sync"
	"time"
)

// flights lets one refill run for a key at a time, on one instance. The zero
// value is ready for use.
type flights struct {
	mu    sync.Mutex
	byKey map[int]*flight // guarded by mu
}

// A flight is one refill under way.
type flight struct {
	landed Signal
	// The leader writes these before landed fires, and waiters read them after.
	entry Entry
	err   error
}

// join returns the key's flight. If there was none, the caller leads a new
// one, and must land it.
func (g *flights) join(env Env, key int) (f *flight, leads bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if running := g.byKey[key]; running != nil {
		return running, false
	}
	if g.byKey == nil {
		g.byKey = map[int]*flight{}
	}
	f = &flight{landed: env.NewSignal()}
	g.byKey[key] = f
	return f, true
}

// land hands the leader's result to the waiters.
func (g *flights) land(key int, entry Entry, err error) {
	g.mu.Lock()
	f := g.byKey[key]
	delete(g.byKey, key)
	g.mu.Unlock()
	f.entry, f.err = entry, err
	f.landed.Fire()
}

// lead runs the refill of a flight that the caller leads, and lands it.
func (g *flights) lead(env Env, x *expiry, key int, seen Entry) (Entry, error) {
	entry, err := x.refillUnlessReplaced(env, key, seen)
	g.land(key, entry, err)
	return entry, err
}

func (f *flight) wait(env Env, timeout time.Duration) (Entry, error) {
	if err := env.Wait(f.landed, timeout); err != nil {
		return Entry{}, err
	}
	return f.entry, f.err
}
