package scenario

// AssumeTTL makes Cache.TTL count as a default, so that [Scenario.GivenTTL] is 0.
// JSON cannot show that a value was not given.
func (s *Scenario) AssumeTTL() { s.given.forget(ttlPath) }
