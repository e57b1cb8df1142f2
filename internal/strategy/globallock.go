package strategy

// globalLock is lock with one mutex for all of an instance's keys. No key has a
// herd, but the instance refills one key at a time. Hits take no lock.
type globalLock struct {
	expiry
	mutexes *mutexes
}

// everyKey names the one mutex.
const everyKey = 0

func newGlobalLock(s *settings) Strategy {
	return &globalLock{expiry: newExpiry(s, noJitter), mutexes: &mutexes{}}
}

func (l *globalLock) Read(env Env, key int) (Entry, error) {
	cached, found, err := env.Get(key)
	if err != nil || found && cached.Fresh(env.Now()) {
		return cached, err
	}
	return l.mutexes.hold(env, everyKey, func() (Entry, error) {
		return l.refillUnlessReplaced(env, key, cached)
	})
}
