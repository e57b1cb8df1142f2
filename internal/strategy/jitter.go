package strategy

// newJitter is naive with jitter on by default. It breaks up a wave of keys
// that were loaded together, and does nothing for the herd on one hot key.
func newJitter(s *settings) Strategy {
	return &naive{newExpiry(s, share{1.0 / 6, "a sixth of the TTL"})}
}
