package strategy

import "math"

// xfetch is probabilistic early expiration (Vattani, Chierichetti and
// Lowenstein, 2015). Each reader acts as if the value expired a random time
// sooner, in proportion to how long it took to load. Instances need not agree
// on anything, and a refill takes e^(1/beta) calls on average at any rate.
type xfetch struct {
	beta       float64
	background bool
	*gate
}

func newXFetch(s *settings) Strategy {
	return &xfetch{
		beta:       s.factor("beta", 0, "above 1, refreshes start earlier and fewer overlap"),
		background: s.boolean("background", true, "the reader who starts a refresh does not wait for it"),
		gate:       newGate(s, newExpiry(s, noJitter), false),
	}
}

func (x *xfetch) Read(env Env, key int) (Entry, error) {
	cached, found, err := env.Get(key)
	if err != nil {
		return Entry{}, err
	}
	now := env.Now()
	if !found || !cached.Fresh(now) {
		return x.miss(env, key, cached)
	}
	if early := float64(cached.Took) * x.beta * -math.Log(1-env.Rand()); early < float64(cached.Expires-now) {
		return cached, nil
	}
	if x.background {
		x.refresh(env, key, cached)
		return cached, nil
	}
	entry, err := x.refreshAndWait(env, key, cached)
	if err != nil && cached.Fresh(env.Now()) {
		return cached, nil
	}
	return entry, err
}
