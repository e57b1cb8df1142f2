package strategy

// lock is double-checked locking: an instance's misses on a key take turns, and
// all but the first find the new value when they look again. A failure is not
// shared, so while the origin fails each of them calls in turn.
type lock struct {
	expiry
	mutexes mutexes
}

func newLock(s *settings) Strategy { return &lock{expiry: newExpiry(s, noJitter)} }

func (l *lock) Read(env Env, key int) (Entry, error) {
	cached, found, err := env.Get(key)
	if err != nil || found && cached.Fresh(env.Now()) {
		return cached, err
	}
	return l.mutexes.hold(env, key, func() (Entry, error) {
		return l.refillUnlessReplaced(env, key, cached)
	})
}
