package scenario

func (s *Scenario) checkChecks(section) {}
