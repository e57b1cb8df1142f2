package strategy

import "time"

// singleFlight coalesces an instance's misses on a key: the first calls the
// origin, and the others share its result, good or bad.
type singleFlight struct {
	expiry
	waitTimeout time.Duration
	fallback    string
	flights     flights
}

func newSingleFlight(s *settings) Strategy {
	sf := &singleFlight{
		waitTimeout: s.duration("wait_timeout", "how long a reader waits for another's call"),
		fallback: s.choice("fallback", []string{"error", "stale", "origin"},
			"when that wait times out or the call fails: error, stale or origin"),
		expiry: newExpiry(s, noJitter),
	}
	sf.keepStale(sf.fallback == "stale")
	return sf
}

func (sf *singleFlight) Read(env Env, key int) (Entry, error) {
	cached, found, err := env.Get(key)
	if err != nil || found && cached.Fresh(env.Now()) {
		return cached, err
	}

	var entry Entry
	f, leads := sf.flights.join(env, key)
	if leads {
		entry, err = sf.flights.lead(env, &sf.expiry, key, cached)
	} else {
		entry, err = f.wait(env, sf.waitTimeout)
	}

	switch {
	case err != nil && sf.fallback == "stale" && found:
		return cached, nil
	case err != nil && sf.fallback == "origin" && !leads:
		return sf.refillUnlessReplaced(env, key, cached)
	}
	return entry, err
}
