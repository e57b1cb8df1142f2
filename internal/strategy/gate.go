package strategy

// A gate is for strategies that refresh in the background. When it is on, one
// refill runs for a key at a time on an instance, and readers who miss
// altogether wait for that one. When it is off, everyone calls.
type gate struct {
	expiry
	on      bool
	flights flights
}

func newGate(s *settings, x expiry, byDefault bool) *gate {
	return &gate{expiry: x, on: s.boolean("gate", byDefault, "one refresh of a key at a time on an instance")}
}

// refresh replaces the value seen, in the background. Nobody is there to take
// an error: the next reader tries again.
func (g *gate) refresh(env Env, key int, seen Entry) {
	if !g.on {
		env.Go(func(env Env) { _, _ = g.refill(env, key) })
	} else if _, leads := g.flights.join(env, key); leads {
		env.Go(func(env Env) { _, _ = g.flights.lead(env, &g.expiry, key, seen) })
	}
}

// refreshAndWait replaces the value seen, and returns the new one. A reader
// whom the gate turns away keeps the old one.
func (g *gate) refreshAndWait(env Env, key int, seen Entry) (Entry, error) {
	if !g.on {
		return g.refill(env, key)
	}
	if _, leads := g.flights.join(env, key); leads {
		return g.flights.lead(env, &g.expiry, key, seen)
	}
	return seen, nil
}

// miss gets a value for a reader who has none to reply with.
func (g *gate) miss(env Env, key int, seen Entry) (Entry, error) {
	if !g.on {
		return g.refill(env, key)
	}
	f, leads := g.flights.join(env, key)
	if leads {
		return g.flights.lead(env, &g.expiry, key, seen)
	}
	return f.wait(env, 0)
}
