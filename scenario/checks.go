package scenario

import "github.com/stampede/stampede/probe"

// ValidateChecks is the part of Validate for checks that were added after it.
func (s *Scenario) ValidateChecks() error { return s.run(s.checkChecks) }

func (s *Scenario) checkChecks(root section) {
	if !root.length("checks", len(s.Checks)) {
		return
	}
	for i, text := range s.Checks {
		gate, err := probe.ParseGate(text)
		if err == nil {
			err = gate.CheckStreams(s.StreamNames())
		}
		if err != nil {
			root.in(item("checks", i)).fail("", ": %w", err)
		}
	}
}
