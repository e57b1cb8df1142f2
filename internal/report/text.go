package report

import (
	"io"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// Text writes the terminal report.
func Text(w io.Writer, r *result.Result, style Style) error {
	p := newPage(style)
	p.heading(r)
	if events := describeEvents(r); len(events) > 0 {
		p.wrap("events: " + strings.Join(events[:min(len(events), eventsInHeading)], ", ") + more(len(events)-eventsInHeading))
	}
	for i := range r.Runs {
		if run := &r.Runs[i]; run.Kind == result.HTTP && run.Target != run.Name {
			p.wrap(describeRun(run))
		} else if setup := describeSetup(r, run); run.Kind != result.HTTP && setup != run.Name {
			p.wrap(run.Name + ": " + setup)
		}
	}
	if r.Aborted != nil {
		p.gap()
		p.lead("ABORTED:", text.Colors{text.Bold, text.FgRed}, r.Aborted.Reason)
	}
	if r.Partial {
		p.gap()
		p.lead("PARTIAL:", text.Colors{text.Bold, text.FgYellow}, describePartial(r))
	}
	if len(r.Runs) > 0 {
		p.gap()
		p.sideBySide(comparison(r.Runs))
	}
	p.streams(r)
	p.callsOverTime(r)
	for i := range r.Runs {
		if run := &r.Runs[i]; run.Kind == result.HTTP && len(run.Herds) > 0 {
			p.herds(herdList(run))
		}
	}
	p.statements(r)
	p.latencyHistograms(r.Runs)
	p.interventions(r)
	p.estimates(r)
	for _, f := range findings(r) {
		p.gap()
		p.lead(strings.Join(f.names, ", ")+":", verdictColours(f.verdict), f.text)
	}
	if fix := bestFix(r); fix != "" {
		p.gap()
		p.wrap(fix)
	}
	p.advice(r)
	if used := definitions(p.out.String()); len(used) > 0 {
		p.gap()
		for _, definition := range used {
			p.wrap(definition, text.Faint)
		}
	}
	p.checks(r)
	return p.writeTo(w)
}

const eventsInHeading = 4

func more(leftOut int) string {
	if leftOut <= 0 {
		return ""
	}
	return " and " + units.Count(int64(leftOut)) + " more"
}

func (p *page) heading(r *result.Result) {
	name := r.Scenario.Name
	if name == "" {
		name = "stampede"
	}
	p.lead(name, bold, "("+provenance(r)+")")
	p.wrap(headline(r))
}

// describePartial says how much of the plan the figures cover.
func describePartial(r *result.Result) string {
	var short []string
	for i := range r.Runs {
		if run := &r.Runs[i]; run.Requests.Scheduled < r.Plan.Requests {
			short = append(short, run.Name+" covers "+units.Count(run.Requests.Scheduled))
		}
	}
	if len(short) == 0 {
		return "the run did not finish, and what it did not reach is missing."
	}
	return "the run did not finish. Of the " + units.Plural(r.Plan.Requests, "planned request") + ", " + list(short) + "."
}

func verdictColours(v probe.Verdict) text.Colors {
	switch {
	case isBad(v):
		return text.Colors{text.Bold, text.FgRed}
	case v == probe.Protected:
		return text.Colors{text.FgGreen}
	}
	return text.Colors{text.FgYellow}
}
