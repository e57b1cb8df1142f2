package strategy

import (
	"fmt"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// forever outlasts any run, and can still be added to a time.
const forever = 100 * 365 * 24 * time.Hour

// expiry decides how long values live. Every strategy embeds one, which is why
// jitter goes with any of them.
type expiry struct {
	ttl, jitter time.Duration
	staleFor    time.Duration // how long the cache keeps a value after it expires
}

var noJitter = share{0, "none"}

func newExpiry(s *settings, jitter share) expiry {
	x := expiry{
		ttl:    s.ttl,
		jitter: s.followingTTL("jitter", jitter, "each value's TTL is longer or shorter by up to this much", parseDuration),
	}
	// Cutting only the short side would lengthen the mean life, and flatter the strategy.
	if x.jitter > x.ttl {
		s.warnings = append(s.warnings, fmt.Sprintf("a jitter of %s is more than the TTL, so it counts as %s and values live from 0 to %s; shorten it, or raise cache.ttl",
			units.ExactDuration(x.jitter), units.ExactDuration(x.ttl), units.ExactDuration(2*x.ttl)))
		x.jitter = x.ttl
	}
	return x
}

func (x *expiry) Lifetime(random float64) (fresh, keep time.Duration) {
	// To a store, a life of zero would mean for ever, or be an error.
	fresh = max(x.ttl+time.Duration((2*random-1)*float64(x.jitter)), min(x.ttl, shortestPeriod))
	return fresh, fresh + x.staleFor
}

// keepStale makes the cache keep values however old they are, if on is true,
// and returns on.
func (x *expiry) keepStale(on bool) bool {
	if on {
		x.staleFor = forever
	}
	return on
}

// load calls the origin, and says for how long to cache what it returns.
func (x *expiry) load(env Env, key int) (entry Entry, keep time.Duration, err error) {
	if entry, err = env.Load(key); err != nil {
		return Entry{}, 0, err
	}
	fresh, keep := x.Lifetime(env.Rand())
	entry.Expires = entry.Loaded + fresh
	return entry, keep, nil
}

// refill calls the origin and caches what it returns.
func (x *expiry) refill(env Env, key int) (Entry, error) {
	entry, keep, err := x.load(env, key)
	if err != nil {
		return Entry{}, err
	}
	return entry, env.Set(key, entry, keep)
}

// refillUnlessReplaced takes a second look before it refills. A reader can see
// the old value, or none, just before another's refill lands, and get its turn
// just after. Without the second look it would repeat that call.
func (x *expiry) refillUnlessReplaced(env Env, key int, seen Entry) (Entry, error) {
	entry, found, err := env.Get(key)
	if err != nil || found && entry != seen && entry.Fresh(env.Now()) {
		return entry, err
	}
	return x.refill(env, key)
}
