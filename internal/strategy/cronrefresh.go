package strategy

import "time"

// cronRefresh has a job replace values on a timer, whether or not anyone reads
// them. Readers are naive, so a key that the job misses has no protection.
type cronRefresh struct {
	naive
	every   time.Duration
	top     int
	flights flights
}

func newCronRefresh(s *settings) Strategy {
	return &cronRefresh{
		every: s.followingTTL("every", share{0.9, "nine tenths of the TTL"},
			"the time between a key's refreshes; the keys are spread evenly over it", parsePeriod),
		top:   s.limit("top", "all", "how many keys the job refreshes, from the first, which is the hottest"),
		naive: naive{newExpiry(s, noJitter)},
	}
}

// RunSchedule spreads each round over the period. All keys at once would be a
// wave, and one after another would fall behind.
func (c *cronRefresh) RunSchedule(env Env, keyCount int, keyAt func(rank int) int, until time.Duration) {
	keys := min(c.top, keyCount)
	for round := time.Duration(0); keys > 0; round += c.every {
		for rank := range keys {
			key := keyAt(rank)
			due := round + time.Duration(float64(c.every)*float64(rank+1)/float64(keys))
			if due >= until || env.Sleep(due-env.Now()) != nil {
				return
			}
			// A key whose last refresh is still running misses this round.
			if _, leads := c.flights.join(env, key); leads {
				env.Go(func(env Env) {
					entry, err := c.refill(env, key)
					c.flights.land(key, entry, err)
				})
			}
		}
	}
}
