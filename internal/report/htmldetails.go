package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

func (h *htmlReport) reasons() []htmlBlock {
	var blocks []htmlBlock
	for _, f := range findings(h.Result) {
		b := htmlBlock{Title: list(f.names) + ": " + verdictWord(f.verdict), Text: []string{capitalised(f.text)}}
		for _, c := range h.columns {
			if slices.Contains(f.names, c.Name) {
				b.Columns = append(b.Columns, c)
			}
		}
		blocks = append(blocks, b)
	}
	return blocks
}

func adviceBlocks(c *htmlColumn) []htmlBlock {
	var blocks []htmlBlock
	for _, f := range c.run.Diagnosis {
		b := htmlBlock{Title: "diagnosis of " + ofStream(f.Stream, c.run) + ": " + f.Summary, Text: []string{f.Evidence, f.Change}}
		for _, setting := range f.Settings {
			b.Fields = append(b.Fields, htmlField{"in " + setting.Product, setting.Text})
		}
		blocks = append(blocks, b)
	}
	if advice := c.run.Advice; len(advice) > 0 {
		b := tableBlock("fixes for "+ofStream(advice[0].Basis.Stream, c.run)+" (simulated)", adviceGrid(advice), 0)
		b.Notes = append(b.Notes, "Simulated with "+describeBasis(advice[0].Basis)+".")
		blocks = append(blocks, b)
	}
	return blocks
}

func checkBlocks(c *htmlColumn) []htmlBlock {
	if len(c.run.Checks) == 0 {
		return nil
	}
	g := grid{header: []string{"outcome", "check", "found"}}
	var reasons []string
	for _, check := range c.run.Checks {
		found := check.Shown
		if check.Implied {
			found += "; implied by any gate"
		}
		g.rows = append(g.rows, []string{string(check.Outcome), check.Check, found})
		for _, reason := range check.Reasons {
			if reason = capitalised(reason); !slices.Contains(reasons, reason) {
				reasons = append(reasons, reason)
			}
		}
	}
	b := tableBlock("checks on "+c.Name, g, 1, 2)
	b.Half, b.Notes = true, reasons
	return []htmlBlock{b}
}

func baselineBlocks(c *htmlColumn) []htmlBlock {
	if c.run.Baseline == nil {
		return nil
	}
	b := htmlBlock{Title: baselineTitle(c.run)}
	if g := baselineTable(c.run); len(g.rows) > 0 {
		b = tableBlock(b.Title, g)
	}
	for _, note := range baselineNotes(c.run) {
		b.Notes = append(b.Notes, capitalised(note))
	}
	return []htmlBlock{b}
}

func streamBlocks(c *htmlColumn) []htmlBlock {
	if !hasDistinctStreams(c.run) {
		return nil
	}
	b := tableBlock(streamList(c.run))
	b.Text = []string{capitalised(paragraph(streamVerdicts(c.run)))}
	return []htmlBlock{b}
}

// keyBlocks ranks a column's keys by their largest herd.
func keyBlocks(c *htmlColumn) []htmlBlock {
	if len(c.run.Herds) == 0 {
		return nil
	}
	type tally struct {
		largest        probe.Herd
		refills, calls int64
	}
	var keys []tally
	index := map[string]int{}
	for _, herd := range c.run.Herds {
		i, seen := index[keyOf(herd)]
		if !seen {
			i, keys = len(keys), append(keys, tally{largest: herd})
			index[keyOf(herd)] = i
		}
		k := &keys[i]
		k.refills, k.calls = k.refills+1, k.calls+herd.Size
		if cmp.Or(cmp.Compare(herd.Size, k.largest.Size), cmp.Compare(herd.LambdaT, k.largest.LambdaT)) > 0 {
			k.largest = herd
		}
	}
	slices.SortStableFunc(keys, func(a, b tally) int {
		return cmp.Or(cmp.Compare(b.largest.Size, a.largest.Size), cmp.Compare(b.largest.LambdaT, a.largest.LambdaT))
	})
	g := grid{header: []string{"key", "largest herd", "its λ×T", "at", "refills", "calls"}}
	for _, k := range keys[:min(len(keys), largestHerds)] {
		g.rows = append(g.rows, []string{
			keyOf(k.largest), units.Count(k.largest.Size), crowd(k.largest, k.largest.LambdaT), instant(k.largest.Start),
			units.Count(k.refills), units.Count(k.calls),
		})
	}
	b := tableBlock("keys of "+c.Name, g)
	if kept := int64(len(c.run.Herds)); c.run.Origin.Refills != nil && *c.run.Origin.Refills > kept {
		b.Notes = append(b.Notes, "Counted among the "+units.Count(kept)+" largest of "+units.Plural(*c.run.Origin.Refills, "refill")+".")
	}
	b.Half = true
	return []htmlBlock{b}
}

func statementBlocks(c *htmlColumn) []htmlBlock {
	all := c.run.Statements
	if len(all) == 0 || len(all) == 1 && all[0].Counted {
		return nil
	}
	title, g := statementList(c.run)
	g.header = slices.Insert(g.header, 1, "statement")
	for i := range g.rows {
		g.rows[i] = slices.Insert(g.rows[i], 1, all[i].Label)
	}
	b := tableBlock(title, g, 1)
	if advice, choice := chooseStatement(all); advice != "" {
		b.Notes = append(b.Notes, advice+" --origin-match '"+choice.Match+"'")
	}
	return []htmlBlock{b}
}

func (h *htmlReport) estimateBlocks(c *htmlColumn) []htmlBlock {
	e := c.run.Estimate
	if e == nil {
		return nil
	}
	b := htmlBlock{Title: "ESTIMATE for " + c.Name, Text: []string{capitalised(describeEstimate(e))}}
	if len(e.Warnings) > 0 {
		b.Text = append(b.Text, "WARNING: "+paragraph(estimateWarnings(h.Result, c.run)))
	}
	b.Notes = []string{capitalised(paragraph(estimateErrs(e)))}
	if len(e.Herds) == 0 {
		return []htmlBlock{b}
	}
	return []htmlBlock{b, tableBlock(estimatedHerdList(c.Name, e))}
}

func eventBlocks(c *htmlColumn) []htmlBlock {
	b, events := htmlBlock{Title: "done to " + c.Name}, c.run.Events
	if c.run.Prime != nil {
		b.Fields = append(b.Fields, htmlField{"prime", describePrimed(c.run.Prime)})
	}
	for _, e := range events[:min(len(events), eventsListed)] {
		b.Fields = append(b.Fields, htmlField{"at " + e.At.String(), describeAction(e) + ": " + describeOutcome(e)})
	}
	if leftOut := more(len(events) - eventsListed); leftOut != "" {
		b.Fields = append(b.Fields, htmlField{Value: strings.TrimSpace(leftOut)})
	}
	if len(b.Fields) == 0 {
		return nil
	}
	return []htmlBlock{b}
}

// estimateWarnings begins with the generator, if it could be their cause.
func estimateWarnings(r *result.Result, run *result.Run) []string {
	e := run.Estimate
	if len(e.Warnings) > 0 && e.Source != result.FromHeaders && farBehind(run, r.PlanOf(run)) {
		return append([]string{"the generator fell behind, which alone can make replies look like a herd"}, e.Warnings...)
	}
	return e.Warnings
}
