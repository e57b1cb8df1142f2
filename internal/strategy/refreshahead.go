package strategy

import "time"

// refreshAhead replaces a value shortly before it expires, so that the readers
// of a busy key never wait. A key that nobody reads in the window still expires.
type refreshAhead struct {
	window time.Duration
	*gate
}

func newRefreshAhead(s *settings) Strategy {
	return &refreshAhead{
		window: s.partOfTTL("window", share{0.2, "a fifth of the TTL"}, "a read this near the expiry starts a refresh"),
		gate:   newGate(s, newExpiry(s, noJitter), true),
	}
}

func (r *refreshAhead) Read(env Env, key int) (Entry, error) {
	entry, found, err := env.Get(key)
	if err != nil {
		return Entry{}, err
	}
	now := env.Now()
	if !found || !entry.Fresh(now) {
		return r.miss(env, key, entry)
	}
	if entry.Expires-now <= r.window {
		r.refresh(env, key, entry)
	}
	return entry, nil
}
