package strategy

import (
	"fmt"
	"time"

	"github.com/stampede/stampede/internal/suggest"
)

// table lists every strategy. A constructor must declare the same settings
// whatever their values, since All learns of them by calling it.
var table = []struct {
	name, summary string
	build         func(*settings) Strategy
}{
	{"naive", "cache-aside: every miss calls the origin", newNaive},
	{"jitter", "cache-aside with a random TTL, so that keys expire apart", newJitter},
	{"lock", "misses queue for the key's lock on their instance, then look again", newLock},
	{"lock-no-recheck", "lock without the second look: every miss calls, one after another", newLockNoRecheck},
	{"global-lock", "misses on all keys queue for one lock, held across the call", newGlobalLock},
	{"single-flight", "one miss calls the origin, and the others wait for it", newSingleFlight},
	{"distributed-lock", "one miss in the fleet takes a lock in the cache, and the others poll", newDistributedLock},
	{"lease", "the cache gives one miss a token to refill with, and the others poll", newLease},
	{"stale-while-revalidate", "an expired value is served while it is refreshed in the background", newStaleWhileRevalidate},
	{"refresh-ahead", "a read near the expiry refreshes the key in the background", newRefreshAhead},
	{"xfetch", "each read may refresh the key early, more likely as the expiry nears", newXFetch},
	{"cron-refresh", "a job refreshes keys on a timer, read or not; misses call the origin", newCronRefresh},
}

// Info describes a strategy to users.
type Info struct {
	Name, Summary string
	Settings      []SettingInfo
}

// SettingInfo describes a setting to users. Default is in words where it
// depends on the TTL.
type SettingInfo struct {
	Name, Default, Summary string
}

// Names lists the strategies.
func Names() []string {
	names := make([]string, len(table))
	for i, row := range table {
		names[i] = row.name
	}
	return names
}

// All describes the strategies, in the order of Names.
func All() []Info {
	all := make([]Info, len(table))
	for i, row := range table {
		s := &settings{ttl: time.Minute}
		row.build(s)
		all[i] = Info{row.name, row.summary, s.declared}
	}
	return all
}

// New builds the named strategy for one app instance, from its settings as
// they were typed. A fault in a setting is a *SettingError.
func New(use string, typed map[string]string, ttl time.Duration) (Strategy, error) {
	for _, row := range table {
		if row.name != use {
			continue
		}
		s := &settings{typed: typed, ttl: ttl}
		built := row.build(s)
		if err := s.check(use); err != nil {
			return nil, err
		}
		return built, nil
	}
	return nil, fmt.Errorf("unknown strategy %q; %s", use, suggest.Hint(use, Names()))
}

// NewEach is New for an instance whose keys have several TTLs. It gives a
// strategy for each, since the defaults of some settings follow the TTL.
func NewEach(use string, typed map[string]string, ttls []time.Duration) ([]Strategy, error) {
	each := make([]Strategy, len(ttls))
	for i, ttl := range ttls {
		var err error
		if each[i], err = New(use, typed, ttl); err != nil {
			return nil, err
		}
		// All else that a strategy remembers is about one key.
		if lock, ok := each[i].(*globalLock); ok {
			lock.mutexes = each[0].(*globalLock).mutexes
		}
	}
	return each, nil
}

// Check returns the error that New would.
func Check(use string, typed map[string]string, ttl time.Duration) error {
	_, err := New(use, typed, ttl)
	return err
}

// Warnings lists the settings that New takes, but not quite as they were typed.
func Warnings(use string, typed map[string]string, ttl time.Duration) []string {
	s := &settings{typed: typed, ttl: ttl}
	for _, row := range table {
		if row.name == use {
			row.build(s)
		}
	}
	return s.warnings
}
