package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
)

// markdownColumns is the most that a pull request shows without scrolling.
const markdownColumns = 6

// writeMarkdown writes the outcome first, and folds the evidence away.
func writeMarkdown(w io.Writer, r *result.Result) error {
	var m markdown
	for _, part := range r.Parts() {
		m.opening(part)
	}
	for _, sentence := range describeSources(r) {
		m.lead("NOTE:", sentence)
	}
	if r.Aborted != nil {
		m.lead("FAIL:", "the run was aborted, which passes no check.")
	} else if isGated(r) {
		m.lead(strings.ToUpper(string(r.Outcome()))+":", describeGate(r))
	}
	verdicts := grid{header: []string{"column", verdictLabel, "why"}}
	for _, f := range findings(r) {
		verdicts.rows = append(verdicts.rows, []string{strings.Join(f.names, ", "), verdictWord(f.verdict), f.text})
	}
	m.table(verdicts, len(verdicts.header))
	m.paragraph(bestFix(r))
	m.bullets(sweepAnswers(r))
	for runs := range slices.Chunk(r.Runs, markdownColumns) {
		m.figures(comparison(runs), 1)
	}
	m.checks(r)
	m.baselines(r)
	m.folded("Herds, streams and fixes", func(m *markdown) {
		for i := range r.Runs {
			m.evidence(&r.Runs[i])
		}
	})
	for _, definition := range definitions(m.String()) {
		m.paragraph(definition)
	}
	for _, part := range r.Parts() {
		m.paragraph(fmt.Sprintf("%s was run on %s by stampede %s.", scenarioName(part), part.StartedAt.UTC().Format("2006-01-02 at 15:04 MST"), part.Version))
		if part.Command != "" {
			m.code(part.Command)
		}
	}
	_, err := io.WriteString(w, m.String())
	return err
}

func (m *markdown) opening(r *result.Result) {
	m.heading(scenarioName(r) + " (" + provenance(r) + ")")
	m.paragraph(r.Scenario.Description)
	m.paragraph(headline(r))
	m.paragraph(sweepNote(r))
	m.bullets(append(describeColumns(r), replayNotes(r)...))
	if r.Aborted != nil {
		m.lead("ABORTED:", r.Aborted.Reason)
	}
	if r.Partial {
		m.lead("PARTIAL:", describePartial(r))
	}
}

func (m *markdown) checks(r *result.Result) {
	g := grid{header: []string{"outcome", "column", "check", "found"}}
	for i := range r.Runs {
		for _, c := range r.Runs[i].Checks {
			outcome, found := string(c.Outcome), c.Shown
			if c.Outcome != probe.CheckPass {
				outcome = strings.ToUpper(outcome)
			}
			if len(c.Reasons) > 0 {
				found += ": " + paragraph(c.Reasons)
			}
			g.rows = append(g.rows, []string{outcome, r.Runs[i].Name, c.Check, found})
		}
	}
	if len(g.rows) > 0 {
		m.table(g, len(g.header))
	}
}

func (m *markdown) baselines(r *result.Result) {
	for i := range r.Runs {
		if run := &r.Runs[i]; run.Baseline != nil {
			m.lead(baselineTitle(run), "")
			if g := baselineTable(run); len(g.rows) > 0 {
				m.figures(g, 1)
			}
			m.bullets(baselineNotes(run))
		}
	}
}

func (m *markdown) evidence(run *result.Run) {
	titled := func(wordColumns int) func(string, grid) {
		return func(title string, g grid) {
			m.lead(title, "")
			m.figures(g, wordColumns)
		}
	}
	if run.Limit != nil {
		titled(1)("steps of "+run.Name, limitSteps(run))
	}
	if hasDistinctStreams(run) {
		titled(2)(streamList(run))
		m.paragraph(paragraph(streamVerdicts(run)))
	}
	if len(run.Herds) > 0 && (isBad(run.Verdict) || run.Kind == result.HTTP) {
		titled(3)(herdList(run))
	}
	if len(run.Statements) > 0 {
		title, g := statementList(run)
		g.header[0] = "statement"
		for n := range g.rows {
			g.rows[n][0] = run.Statements[n].Label
		}
		titled(3)(title, g)
	}
	if e := run.Estimate; e != nil {
		m.lead("ESTIMATE for "+run.Name+":", describeEstimate(e))
		m.paragraph(paragraph(slices.Concat([]string{"An estimate can warn, and can never pass"}, e.Warnings)))
	}
	for _, f := range run.Diagnosis {
		m.lead("diagnosis of "+ofStream(f.Stream, run)+": "+f.Summary+".", f.Evidence+" "+f.Change)
		var settings []string
		for _, setting := range f.Settings {
			settings = append(settings, "in "+setting.Product+": "+setting.Text)
		}
		m.bullets(settings)
	}
	if len(run.Advice) > 0 {
		basis := run.Advice[0].Basis
		m.lead("fixes for "+ofStream(basis.Stream, run)+" (simulated):", describeBasis(basis))
		m.figures(adviceGrid(run.Advice), 1)
	}
}
