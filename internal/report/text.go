package report

import (
	"cmp"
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
	for i, part := range r.Parts() {
		if i > 0 {
			p.gap()
		}
		p.opening(part)
	}
	for _, sentence := range describeSources(r) {
		p.gap()
		p.lead("NOTE:", text.Colors{text.Bold, text.FgYellow}, sentence)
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
	p.sweeps(r)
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

// opening says what one result ran, and whether it finished.
func (p *page) opening(r *result.Result) {
	p.heading(r)
	if note := sweepNote(r); note != "" {
		p.wrap(note)
	}
	for _, line := range describeColumns(r) {
		p.wrap(line)
	}
	if notes := replayNotes(r); len(notes) > 0 {
		p.gap()
		for _, note := range notes {
			p.wrap(note)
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
}

const eventsInHeading = 4

// describeColumns gives the lines that follow a headline: the events, and
// whatever a column's name leaves unsaid.
func describeColumns(r *result.Result) []string {
	var lines []string
	if events := describeEvents(r); len(events) > 0 {
		lines = append(lines, "events: "+strings.Join(events[:min(len(events), eventsInHeading)], ", ")+more(len(events)-eventsInHeading))
	}
	for i := range r.Runs {
		run := &r.Runs[i]
		switch setup := describeSetup(r, run); {
		case run.Varied != nil || run.FlatOf != "":
		case run.Kind == result.HTTP && run.Target != r.OwnName(run):
			lines = append(lines, describeRun(run))
		case run.Kind != result.HTTP && setup != r.OwnName(run):
			lines = append(lines, run.Name+": "+setup)
		}
	}
	lines = append(lines, describeMerge(r)...)
	if len(r.Sources) > 0 {
		var names []string
		for i := range r.Runs {
			names = append(names, r.Runs[i].Name)
		}
		lines = append(lines, "from "+r.Sources[0].Label+": "+list(names))
	}
	return lines
}

func more(leftOut int) string {
	if leftOut <= 0 {
		return ""
	}
	return " and " + units.Count(int64(leftOut)) + " more"
}

func (p *page) heading(r *result.Result) {
	p.lead(scenarioName(r), bold, "("+provenance(r)+")")
	p.wrap(headline(r))
}

func scenarioName(r *result.Result) string { return cmp.Or(r.Scenario.Name, "stampede") }

// describePartial says how much of the plan the figures cover.
func describePartial(r *result.Result) string {
	var short []string
	for i := range r.Runs {
		if run := &r.Runs[i]; run.Requests.Scheduled < r.PlanOf(run).Requests {
			short = append(short, run.Name+" covers "+units.Count(run.Requests.Scheduled))
		}
	}
	cause := "the run did not finish"
	if r.Merged != nil && len(r.Merged.Missing) > 0 {
		cause = "not every shard gave a result"
	}
	if len(short) == 0 {
		return cause + ", and what it did not reach is missing."
	}
	return cause + ". Of the " + units.Plural(r.Plan.Requests, "planned request") + ", " + list(short) + "."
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
