package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
)

func perSecond(rate float64) string { return decimal(rate) + "/s" }

// limitCell is a column's limit, for a table.
func limitCell(run *result.Run) string {
	switch {
	case run.Limit == nil:
		return notApplicable
	case run.LimitRate == nil:
		return "none held"
	case run.Limit.Ending == result.LimitFound:
		return perSecond(*run.LimitRate)
	}
	return "≥ " + perSecond(*run.LimitRate)
}

// describeLimit says how a search ended, and which step the figures are from.
func describeLimit(run *result.Run) string {
	limit := run.Limit
	if len(limit.Steps) == 0 {
		return "the search for its limit did not begin"
	}
	steps := slices.SortedStableFunc(slices.Values(limit.Steps), func(a, b result.Step) int { return cmp.Compare(a.Rate, b.Rate) })
	if run.LimitRate == nil {
		tried := "from " + perSecond(steps[0].Rate) + " to " + perSecond(steps[len(steps)-1].Rate)
		if len(steps) == 1 {
			tried = "which was only " + perSecond(steps[0].Rate)
		}
		why := ""
		if limit.Ending == result.LimitStopped {
			why = ", and the search was stopped"
		} else if !slices.ContainsFunc(steps, func(s result.Step) bool { return s.Outcome == probe.CheckFail }) {
			why = ": none failed, but all lacked evidence"
		}
		return fmt.Sprintf("no limit was found. The checks held at no rate tried, %s%s. Its figures are those at %s", tried, why, perSecond(limit.ShownRate))
	}
	held := perSecond(*run.LimitRate)
	next := "a higher rate"
	if above := slices.IndexFunc(steps, func(s result.Step) bool { return s.Rate > *run.LimitRate }); above >= 0 {
		next = perSecond(steps[above].Rate)
	}
	bound := "its limit is at least " + held + ", where its figures are from: "
	switch limit.Ending {
	case result.LimitFound:
		return fmt.Sprintf("its limit is %s, where its figures are from: the checks hold there, and fail at %s", held, next)
	case result.LimitAtCeiling:
		return bound + "the checks still held at that ceiling. Raise --max-rate to look further"
	case result.LimitOfGenerator:
		return bound + "the generator gave out first, at " + next + ". Give it a core or a machine of its own"
	case result.LimitUnproven:
		return bound + "the step at " + next + " lacked evidence"
	}
	return bound + "the search was stopped"
}

// limitSteps lists a search's steps in the order run.
func limitSteps(run *result.Run) grid {
	g := grid{header: []string{"peak rate", "outcome", "verdict", "checks"}}
	if run.Limit == nil {
		return g
	}
	for _, step := range run.Limit.Steps {
		var deciding []string
		for _, c := range step.Checks {
			if c.Outcome == step.Outcome {
				deciding = append(deciding, c.Check+" ("+c.Shown+")")
			}
		}
		if step.GeneratorShort {
			deciding = []string{"the generator fell short"}
		}
		g.rows = append(g.rows, []string{perSecond(step.Rate), string(step.Outcome), verdictWord(step.Verdict), strings.Join(deciding, ", ")})
	}
	return g
}
