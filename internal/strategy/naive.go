package strategy

// naive is cache-aside with no protection: whoever misses calls the origin.
type naive struct {
	expiry
}

func newNaive(s *settings) Strategy { return &naive{newExpiry(s, noJitter)} }

func (n *naive) Read(env Env, key int) (Entry, error) {
	entry, found, err := env.Get(key)
	if err != nil || found && entry.Fresh(env.Now()) {
		return entry, err
	}
	return n.refill(env, key)
}
