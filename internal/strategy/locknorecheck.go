package strategy

// lockNoRecheck is lock with its commonest bug. With no second look, the herd
// makes as many calls as ever, and now waits in line to make them.
type lockNoRecheck struct {
	expiry
	mutexes mutexes
}

func newLockNoRecheck(s *settings) Strategy { return &lockNoRecheck{expiry: newExpiry(s, noJitter)} }

func (l *lockNoRecheck) Read(env Env, key int) (Entry, error) {
	cached, found, err := env.Get(key)
	if err != nil || found && cached.Fresh(env.Now()) {
		return cached, err
	}
	return l.mutexes.hold(env, key, func() (Entry, error) {
		return l.refill(env, key)
	})
}
