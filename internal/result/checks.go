package result

import (
	"fmt"
	"slices"

	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// A Check is one check applied to one column.
type Check = probe.CheckResult

// Apply holds every column to the gate, in place of any earlier checks.
func (r *Result) Apply(gate probe.Gate) {
	for i := range r.Runs {
		run := &r.Runs[i]
		run.Checks = gate.Judge(&run.Report, r.doubts(run)...)
	}
}

// doubts lists what keeps a column from passing, which its report cannot know.
func (r *Result) doubts(run *Run) []string {
	if r.Partial {
		return []string{"the result is partial, which passes no check; repeat the run, and let it finish."}
	}
	if run.Origin.Calls != nil {
		return nil
	}
	// With no sensor to see an expiry, the plan can still show that there was none.
	if slices.ContainsFunc(run.Events, func(e FiredEvent) bool { return e.Outcome == EventFailed }) {
		return []string{"an event failed, so the run did not test what was planned; mend it, and repeat the run."}
	}
	forced := slices.ContainsFunc(run.Events, func(e FiredEvent) bool { return e.Outcome == EventDone })
	if ttl := r.Scenario.GivenTTL(); r.Scenario.Duration <= ttl && !forced {
		return []string{fmt.Sprintf("the run was no longer than the TTL of %s; run for over %s, or add an expire event, to see an expiry.",
			units.Duration(ttl), units.Duration(2*ttl))}
	}
	return nil
}

// Outcome is that of all the checks on all the columns.
func (r *Result) Outcome() probe.CheckOutcome {
	var all []Check
	for i := range r.Runs {
		all = append(all, r.Runs[i].Checks...)
	}
	return probe.Overall(all)
}
