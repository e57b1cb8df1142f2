package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// A sweep is the columns of --vary, by strategy or target and then by value.
type sweep struct {
	path   string
	values []string
	series []sweepSeries
}

type sweepSeries struct {
	name string
	runs []*result.Run // one for each value; nil where it was not run
}

// sweepOf gives the first sweep among the columns, without their flat twins.
func sweepOf(r *result.Result) (sweep, bool) {
	var s sweep
	var members []*result.Run
	for i := range r.Runs {
		run := &r.Runs[i]
		if run.Varied == nil || run.FlatOf != "" || s.path != "" && run.Varied.Path != s.path {
			continue
		}
		s.path, members = run.Varied.Path, append(members, run)
		if !slices.Contains(s.values, run.Varied.Value) {
			s.values = append(s.values, run.Varied.Value)
		}
	}
	for _, run := range members {
		value := slices.Index(s.values, run.Varied.Value)
		at := slices.IndexFunc(s.series, func(x sweepSeries) bool { return x.name == run.Varied.Series && x.runs[value] == nil })
		if at < 0 {
			at, s.series = len(s.series), append(s.series, sweepSeries{run.Varied.Series, make([]*result.Run, len(s.values))})
		}
		s.series[at].runs[value] = run
	}
	return s, len(members) > 0
}

// A sweepFigure is an outcome to chart against the value.
type sweepFigure struct {
	label string
	read  func(*result.Run) (value float64, text string, ok bool)
}

// visibleChange is the least ratio between two bars that is worth a chart.
const visibleChange = 1.1

// sweepFigures lists the outcomes that were measured, the most telling first.
// Those that the value hardly moves are left out, unless all are.
func sweepFigures(r *result.Result) []sweepFigure {
	count := func(n *int64) (float64, string, bool) {
		if n == nil {
			return 0, notMeasured, false
		}
		return float64(*n), units.Count(*n), true
	}
	all := []sweepFigure{
		{"limit", func(run *result.Run) (float64, string, bool) {
			if run.LimitRate == nil {
				return 0, limitCell(run), false
			}
			return *run.LimitRate, limitCell(run), true
		}},
		{"peak calls at once", func(run *result.Run) (float64, string, bool) { return count(run.Origin.PeakConcurrency) }},
		{"origin calls", func(run *result.Run) (float64, string, bool) { return count(run.Origin.Calls) }},
		{"p99", func(run *result.Run) (float64, string, bool) {
			if run.Latency == nil {
				return 0, notMeasured, false
			}
			return float64(run.Latency.P99), percentile(run.Latency.P99, run.Latency.Count, 100), true
		}},
		{"error rate", func(run *result.Run) (float64, string, bool) {
			return run.Requests.ErrorRate(), percent(run.Requests.ErrorRate()), true
		}},
	}
	s, _ := sweepOf(r)
	var known, moving []sweepFigure
	for _, f := range all {
		isKnown, moves := false, false
		for _, series := range s.series {
			least, most := math.Inf(1), 0.0
			for _, run := range series.runs {
				if run != nil {
					value, _, ok := f.read(run)
					least, most, isKnown = min(least, value), max(most, value), isKnown || ok
				}
			}
			moves = moves || most > visibleChange*least
		}
		if isKnown {
			known = append(known, f)
		}
		if isKnown && (moves || f.label == "limit") {
			moving = append(moving, f)
		}
	}
	if len(moving) == 0 {
		return known[:min(1, len(known))]
	}
	return moving
}

// sweepAnswers says, for each series, at which values it passes its checks or,
// if it has none, is protected.
func sweepAnswers(r *result.Result) []string {
	s, _ := sweepOf(r)
	var answers []string
	for _, series := range s.series {
		var good, others []string
		claim := "is protected"
		for i, run := range series.runs {
			if run == nil || run.Limit != nil {
				continue
			}
			isGood := run.Verdict == probe.Protected
			if len(run.Checks) > 0 {
				claim, isGood = "passes the checks", probe.Overall(run.Checks) == probe.CheckPass
			}
			if isGood {
				good = append(good, s.values[i])
			} else {
				others = append(others, s.values[i])
			}
		}
		opening := series.name + " " + claim
		if series.name == s.path {
			opening = "The strategy " + opening
		}
		switch {
		case len(good) > 0 && len(others) > 0:
			answers = append(answers, fmt.Sprintf("%s with %s at %s, but not at %s.", opening, s.path, list(good), either(others)))
		case len(good) > 0:
			answers = append(answers, fmt.Sprintf("%s at every value of %s that was run.", opening, s.path))
		case len(others) > 0:
			answers = append(answers, fmt.Sprintf("%s at no value of %s that was run.", opening, s.path))
		}
	}
	return answers
}

func either(items []string) string {
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " or " + items[last]
}

// sweepNote qualifies the headline, which describes one scenario.
func sweepNote(r *result.Result) string {
	var notes []string
	if s, ok := sweepOf(r); ok {
		note := s.path + " varies by column: " + list(s.values)
		if first := s.series[0].runs[0]; first != nil && first.Limit == nil && !sameHeadlines(r, s) {
			note += "; the line above is for " + s.values[0]
		}
		notes = append(notes, note+".")
	}
	if slices.ContainsFunc(r.Runs, func(run result.Run) bool { return run.Limit != nil }) {
		notes = append(notes, "That traffic is scaled for each column, to find the highest peak rate at which the checks hold.")
	}
	return strings.Join(notes, " ")
}

func sameHeadlines(r *result.Result, s sweep) bool {
	seen := map[string]bool{}
	for _, run := range s.series[0].runs {
		if run != nil {
			seen[headline(&result.Result{Scenario: r.ScenarioOf(run), Plan: r.PlanOf(run), Runs: r.Runs})] = true
		}
	}
	return len(seen) == 1
}

// describeSweep says what sets a flat column or a limit's apart, and is empty for any other.
func describeSweep(r *result.Result, run *result.Run) string {
	if run.Limit != nil {
		return describeLimit(run)
	}
	if run.FlatOf == "" {
		return ""
	}
	return fmt.Sprintf("this is what an ordinary load test would have seen: the same %s as %s, spread evenly over time and keys. It is not checked, and is no fix",
		units.Plural(r.PlanOf(run).Requests, "request"), run.FlatOf)
}
