package strategy

import (
	"time"

	"github.com/stampede/stampede/internal/units"
)

// staleWhileRevalidate replies with an expired value at once, and replaces it
// in the background. Both its allowances count from the expiry, as those of
// Cache-Control do.
type staleWhileRevalidate struct {
	whileRefreshing, ifError time.Duration
	*gate
}

func newStaleWhileRevalidate(s *settings) Strategy {
	w := &staleWhileRevalidate{
		whileRefreshing: s.followingTTL("stale_for", share{1, "the TTL"},
			"how long after its expiry a value is served without waiting", parseDuration),
		ifError: declare(s, SettingInfo{
			"stale_if_error", "none", "how long after its expiry a value stands in for a failed call; true is for ever",
		}, 0, parseAllowance),
		gate: newGate(s, newExpiry(s, noJitter), true),
	}
	w.staleFor = max(w.whileRefreshing, w.ifError)
	return w
}

// parseAllowance reads a length of time, or true for one without end.
func parseAllowance(text string) (time.Duration, error) {
	switch on, err := units.ParseBool(text); {
	case err != nil:
		return parseDuration(text)
	case on:
		return forever, nil
	}
	return 0, nil
}

func (w *staleWhileRevalidate) Read(env Env, key int) (Entry, error) {
	cached, found, err := env.Get(key)
	if err != nil || found && cached.Fresh(env.Now()) {
		return cached, err
	}
	if found && env.Now() < cached.Expires+w.whileRefreshing {
		w.refresh(env, key, cached)
		return cached, nil
	}
	entry, err := w.miss(env, key, cached)
	if err != nil && found && env.Now() < cached.Expires+w.ifError {
		return cached, nil
	}
	return entry, err
}
