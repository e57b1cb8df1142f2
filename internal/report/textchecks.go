package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

var outcomeColours = map[probe.CheckOutcome]text.Colors{
	probe.CheckPass:         {text.FgGreen},
	probe.CheckFail:         {text.Bold, text.FgRed},
	probe.CheckInconclusive: {text.FgYellow},
}

// Checks writes the end of the terminal report alone, or nothing if the result is not gated.
func Checks(w io.Writer, r *result.Result, style Style) error {
	p := newPage(style)
	p.checks(r)
	return p.writeTo(w)
}

// checks ends the report of a gated run.
func (p *page) checks(r *result.Result) {
	if !isGated(r) {
		return
	}
	p.baselines(r)
	outcomeWidth := 0
	for i := range r.Runs {
		for _, c := range r.Runs[i].Checks {
			outcomeWidth = max(outcomeWidth, len(c.Outcome))
		}
	}
	for i := range r.Runs {
		if run := &r.Runs[i]; len(run.Checks) > 0 {
			p.gap()
			p.checksOn(run, outcomeWidth)
		}
	}
	outcome := r.Outcome()
	p.gap()
	if r.Aborted != nil {
		p.lead("FAIL:", outcomeColours[probe.CheckFail], "the run was aborted, which passes no check.")
		return
	}
	p.lead(strings.ToUpper(string(outcome))+":", outcomeColours[outcome], describeGate(r))
}

// checksOn lists a column's checks, and then each of their reasons once.
func (p *page) checksOn(run *result.Run, outcomeWidth int) {
	p.wrap("checks on "+run.Name, text.Bold)
	var reasons []string
	for _, c := range run.Checks {
		found := c.Shown
		if c.Implied {
			found += "; implied by any gate"
		}
		label := p.paint(string(c.Outcome), outcomeColours[c.Outcome]) + strings.Repeat(" ", outcomeWidth-len(c.Outcome))
		for _, line := range fold(c.Check+" ("+found+")", p.Width-outcomeWidth-4) {
			p.line("  " + label + "  " + line)
			label = strings.Repeat(" ", outcomeWidth)
		}
		for _, reason := range c.Reasons {
			if !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	p.bullets(reasons)
}

func (p *page) bullets(items []string) {
	for _, item := range items {
		bullet := "  - "
		for _, line := range fold(item, min(p.Width, maxProseWidth)-len(bullet)) {
			p.line(bullet + line)
			bullet = "    "
		}
	}
}

// describeGate sums up the checks and the comparisons, whichever decided first.
func describeGate(r *result.Result) string {
	var checks []result.Check
	for i := range r.Runs {
		checks = append(checks, r.Runs[i].Checks...)
	}
	compared := describeComparisons(r)
	switch outcome := probe.Overall(checks); {
	case compared == "":
		return describeChecks(r, outcome)
	case len(checks) == 0:
		return compared
	case outcome == r.Outcome() && outcome != probe.CheckPass:
		return strings.TrimSuffix(describeChecks(r, outcome), ".") + "; " + compared
	default:
		return strings.TrimSuffix(compared, ".") + "; " + describeChecks(r, outcome)
	}
}

func describeChecks(r *result.Result, outcome probe.CheckOutcome) string {
	var all, deciding int64
	var unguarded []string
	for i := range r.Runs {
		run := &r.Runs[i]
		for _, c := range run.Checks {
			if all++; c.Outcome == outcome {
				deciding++
			}
		}
		if len(run.Checks) > 0 && isBad(run.Verdict) && !slices.ContainsFunc(run.Checks, func(c result.Check) bool { return c.Value.Verdict != "" && !strings.Contains(c.Check, ":") }) {
			unguarded = append(unguarded, string(run.Verdict))
		}
	}
	share := fmt.Sprintf("%s of %s", units.Count(deciding), units.Plural(all, "check"))
	switch {
	case outcome == probe.CheckFail:
		return share + " failed."
	case outcome == probe.CheckInconclusive:
		return "no check failed, but " + share + " lacked evidence."
	case len(unguarded) > 0:
		whose := ""
		if len(r.Runs[0].Streams) > 1 {
			whose = "whole run's "
		}
		return fmt.Sprintf("%s passed, but none is on the %sverdict, which is %s.", share, whose, unguarded[0])
	}
	return share + " passed."
}
