package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

type htmlNotice struct{ Class, Name, Text string }

// An htmlSummary is a column at a glance.
type htmlSummary struct {
	Column         *htmlColumn
	Verdict, Class string
	Best           bool // of the fixes
	Sentence       string
	Causes         []htmlField
	Notes          []string
	// Share is the figure, over the greatest of any column.
	Figure string
	Share  float64
}

func (h *htmlReport) heading() (name, how, what string) {
	var names, hows, whats, notes []string
	add := func(to *[]string, text string) {
		if !slices.Contains(*to, text) {
			*to = append(*to, text)
		}
	}
	for _, part := range h.Parts() {
		add(&names, scenarioName(part))
		add(&hows, provenance(part))
		add(&whats, headline(part))
		for _, note := range replayNotes(part) {
			add(&notes, note)
		}
	}
	what = strings.TrimSpace(strings.Join(whats, "; beside ") + ". " + sweepNote(h.Result))
	return list(names), strings.Join(hows, "; "), strings.TrimSpace(what + " " + strings.Join(notes, " "))
}

// verdict is the page's title: which columns have which verdict, the worst first.
func (h *htmlReport) verdict() []string {
	const named = 2
	var clauses []string
	// At its limit a column is likely to be protected, which says nothing.
	for _, c := range h.columns {
		if c.run.LimitRate != nil {
			clauses = append(clauses, c.Name+" holds to "+limitCell(c.run))
		} else if c.run.Limit != nil {
			clauses = append(clauses, c.Name+" held at no rate tried")
		}
	}
	if len(clauses) > named+1 {
		clauses = []string{"The breaking rates of " + units.Plural(int64(len(clauses)), "column")}
	}
	for _, state := range []struct {
		verdict   probe.Verdict
		one, many string
	}{
		{probe.Stampede, "stampedes", "stampede"},
		{probe.Stalled, "stalls", "stall"},
		{probe.Leaking, "leaks", "leak"},
		{probe.Inconclusive, "is inconclusive", "are inconclusive"},
		{probe.Protected, "is protected", "are protected"},
	} {
		var names []string
		count := 0
		for _, c := range h.columns {
			// A flat column's verdict is the one that would have misled.
			if c.run.Verdict != state.verdict || c.run.FlatOf != "" || c.run.Limit != nil {
				continue
			}
			count++
			if name := h.shortName(c); !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		switch {
		case len(names) == 1:
			clauses = append(clauses, names[0]+" "+state.one)
		case len(names) > named && count == len(h.columns):
			clauses = append(clauses, "All "+units.Plural(int64(count), "column")+" "+state.many)
		case len(names) > named:
			clauses = append(clauses, units.Plural(int64(count), "column")+" "+state.many)
		case len(names) > 1:
			clauses = append(clauses, list(names)+" "+state.many)
		}
	}
	if len(clauses) == 0 {
		return []string{"No column was run"}
	}
	for i := range len(clauses) - 1 {
		clauses[i] += ";"
	}
	return clauses
}

// shortName is the name of a swept column's series, if every value had the same verdict.
func (h *htmlReport) shortName(c *htmlColumn) string {
	varied := c.run.Varied
	if varied == nil || len(h.Sources) > 0 || slices.ContainsFunc(h.columns, func(other *htmlColumn) bool {
		return other.run.Varied != nil && other.run.Varied.Series == varied.Series && other.run.Verdict != c.run.Verdict
	}) {
		return c.Name
	}
	return varied.Series
}

func (h *htmlReport) notices() []htmlNotice {
	var all []htmlNotice
	for _, part := range h.Parts() {
		if part.Aborted != nil {
			all = append(all, htmlNotice{"bad", "ABORTED:", part.Aborted.Reason})
		}
		if part.Partial {
			all = append(all, htmlNotice{"unsure", "PARTIAL:", describePartial(part)})
		}
		if lines := describeMerge(part); lines != nil {
			all = append(all, htmlNotice{"plain", "Shards:", lines[0] + "."})
			for _, note := range lines[1:] {
				all = append(all, htmlNotice{"unsure", "NOTE:", note})
			}
		}
	}
	for _, sentence := range describeSources(h.Result) {
		all = append(all, htmlNotice{"unsure", "NOTE:", sentence})
	}
	if outcome := string(h.Outcome()); isGated(h.Result) && h.Aborted != nil {
		all = append(all, htmlNotice{"bad", "FAIL:", "the run was aborted, which passes no check."})
	} else if isGated(h.Result) {
		all = append(all, htmlNotice{cmp.Or(htmlTones[outcome], "unsure"), strings.ToUpper(outcome) + ":", describeGate(h.Result)})
	}
	if answers := sweepAnswers(h.Result); len(answers) > 0 {
		all = append(all, htmlNotice{"plain", "Sweep:", strings.Join(answers, " ")})
	}
	if fix := bestFix(h.Result); fix != "" {
		all = append(all, htmlNotice{"good", "Best fix:", fix})
	}
	return all
}

// leadingFigure is the one that a column's bar shows. Searches end at different
// rates, where the loads on the origin cannot be compared.
func (h *htmlReport) leadingFigure(run *result.Run) (text string, value float64) {
	searched := slices.ContainsFunc(h.columns, func(c *htmlColumn) bool { return c.run.Limit != nil })
	switch peak := run.Origin.PeakConcurrency; {
	case run.LimitRate != nil:
		return "holds to " + limitCell(run), *run.LimitRate
	case run.Limit != nil:
		return "held at no rate tried", 0
	case peak == nil:
		return "origin calls at once: " + notMeasured, 0
	case searched:
		return units.Plural(*peak, "origin call") + " at once", 0
	default:
		return units.Plural(*peak, "origin call") + " at once", float64(*peak)
	}
}

// regressions gives each figure that fell behind its baseline, before and after.
func regressions(run *result.Run) []htmlField {
	if run.Baseline == nil {
		return nil
	}
	var moves []string
	for _, c := range run.Baseline.Regressions() {
		if c.Stream == "" || hasDistinctStreams(run) {
			moves = append(moves, changeLabel(c)+" "+changeValue(c, c.Before)+" → "+changeValue(c, c.After))
		}
	}
	if len(moves) == 0 {
		return nil
	}
	return []htmlField{{"Regressed:", strings.Join(moves, "; ") + "."}}
}

func (h *htmlReport) summaries() []htmlSummary {
	var greatest float64
	for _, c := range h.columns {
		_, value := h.leadingFigure(c.run)
		greatest = max(greatest, value)
	}
	_, best := bestPair(h.Result)
	var all []htmlSummary
	for _, c := range h.columns {
		run := c.run
		s := htmlSummary{Column: c, Verdict: verdictWord(run.Verdict), Best: run == best && run.Varied == nil, Causes: regressions(run)}
		s.Class = htmlTones[s.Verdict]
		if len(run.Reasons) > 0 {
			s.Sentence = capitalised(paragraph(run.Reasons[:1]))
		}
		var value float64
		if s.Figure, value = h.leadingFigure(run); value > 0 && len(h.columns) > 1 {
			s.Share = max(value/greatest, 0.01)
		}
		for _, f := range run.Diagnosis {
			s.Causes = append(s.Causes, htmlField{"Diagnosis of " + ofStream(f.Stream, run) + ":", f.Summary + ". " + f.Change})
		}
		if clauses := price(run); len(clauses) > 0 {
			s.Notes = append(s.Notes, "It "+list(clauses)+".")
		}
		if run.Baseline != nil && len(run.Baseline.Differences) > 0 {
			s.Notes = append(s.Notes, "Against the baseline, "+baselineNotes(run)[0])
		}
		if e := run.Estimate; e != nil && len(e.Warnings) > 0 {
			s.Notes = append(s.Notes, "ESTIMATE: "+paragraph(estimateWarnings(h.Result, run)))
		}
		if warnings := slices.Concat(shortages(run), lateness(run, h.PlanOf(run))); len(warnings) > 0 {
			s.Notes = append(s.Notes, capitalised(paragraph(warnings)))
		}
		if sentence := describeSweep(h.Result, run); sentence != "" {
			s.Notes = append(s.Notes, capitalised(paragraph([]string{sentence})))
		}
		if run.Kind == result.Simulated && slices.ContainsFunc(h.Runs, func(other result.Run) bool { return other.Kind != result.Simulated }) {
			s.Notes = append(s.Notes, "This column is simulated.")
		}
		all = append(all, s)
	}
	return all
}

// columnsAcross is how many fit in one table, on a laptop and on paper.
const columnsAcross = 6

// figures deals the columns evenly among as few tables as will hold them.
func (h *htmlReport) figures(defined []string) []htmlBlock {
	if len(h.columns) == 0 {
		return nil
	}
	g := comparison(h.Runs)
	whole := tableBlock("", g)
	for i, c := range h.columns {
		whole.Table.Header[i+1].Column = c
	}
	var blocks []htmlBlock
	tables := (len(h.columns) + columnsAcross - 1) / columnsAcross
	for i := range tables {
		part := func(row []htmlCell) []htmlCell {
			return slices.Concat(row[:1], row[1+i*len(h.columns)/tables:1+(i+1)*len(h.columns)/tables])
		}
		t := &htmlTable{Header: part(whole.Table.Header)}
		for _, row := range whole.Table.Rows {
			t.Rows = append(t.Rows, part(row))
		}
		blocks = append(blocks, htmlBlock{Table: t})
	}
	terms := slices.DeleteFunc(definitions(fmt.Sprint(g.rows)), func(term string) bool { return slices.Contains(defined, term) })
	blocks[tables-1].Notes = slices.Concat(whole.Notes, terms)
	return blocks
}

// method says how each of the joined results was made.
func (h *htmlReport) method() []htmlBlock {
	var blocks []htmlBlock
	for i, part := range h.Parts() {
		b := htmlBlock{Fields: methodFields(part), Code: part.Command}
		if len(h.Sources) > 0 {
			b.Title = h.Sources[i].Label
		}
		if part.Command == "" {
			b.Notes = []string{"The result does not hold its command."}
		}
		if whole, err := json.MarshalIndent(part.Scenario, "", "  "); err == nil {
			b.Folded = &htmlField{"The scenario in full, without its secrets", string(whole)}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func methodFields(r *result.Result) []htmlField {
	fields := []htmlField{{"scenario", scenarioName(r) + ": " + headline(r)}}
	for _, stream := range r.Scenario.Traffic {
		fields = append(fields, htmlField{"traffic", describeStream(stream, r.Plan.Duration)})
	}
	if events := describeEvents(r); len(events) > 0 {
		fields = append(fields, htmlField{"events", strings.Join(events[:min(len(events), eventsListed)], ", ") + more(len(events)-eventsListed)})
	}
	fields = append(fields,
		htmlField{"seed", fmt.Sprint(r.Scenario.Seed)},
		htmlField{"version", r.Version},
		htmlField{"started", r.StartedAt.UTC().Format("2006-01-02 15:04:05 UTC")})
	for i := range r.Runs {
		run := &r.Runs[i]
		what, lag := run.Target, "no lag, as time was virtual"
		if run.Kind != result.HTTP {
			what = describeSetup(r, run) + ", " + string(run.Kind)
		}
		if run.Kind != result.Simulated {
			lag = "lag " + measured(run.Lag, func(l probe.Latency) string { return fmt.Sprintf("p50 %s, p99 %s, max %s", l.P50, l.P99, l.Max) })
		}
		fields = append(fields, htmlField{run.Name, what + "; sensor: " + run.Origin.Sensor + "; " + lag})
	}
	return fields
}
