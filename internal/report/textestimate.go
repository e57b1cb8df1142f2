package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
)

func (p *page) estimates(r *result.Result) {
	var errs []string
	for i := range r.Runs {
		name, e := r.Runs[i].Name, r.Runs[i].Estimate
		if e == nil {
			continue
		}
		p.gap()
		p.lead("ESTIMATE for "+name+":", bold, describeEstimate(e))
		if warnings := e.Warnings; len(warnings) > 0 {
			if e.Source != result.FromHeaders && farBehind(&r.Runs[i], r.PlanOf(&r.Runs[i])) {
				warnings = append([]string{"the generator fell behind, which alone can make replies look like a herd"}, warnings...)
			}
			p.lead("WARNING:", text.Colors{text.Bold, text.FgYellow}, paragraph(warnings))
		}
		if len(e.Herds) > 0 {
			p.herds(estimatedHerdList(name, e))
		}
		for _, sentence := range estimateErrs(e) {
			if !slices.Contains(errs, sentence) {
				errs = append(errs, sentence)
			}
		}
	}
	if len(errs) > 0 {
		p.gap()
		p.wrap(paragraph(append([]string{"An estimate can warn, and can never pass"}, errs...)))
	}
}

func describeEstimate(e *result.Estimate) string {
	var sentences []string
	switch {
	case e.Calls != nil:
		sentences = append(sentences, fmt.Sprintf("about %s in %s, going by %s",
			units.Plural(*e.Calls, "origin call"), units.Plural(e.Refills, "refill"), e.Source))
	case e.Refills > 0:
		sentences = append(sentences, "a crowd waited, but the waits do not tell how many of it called the origin")
	default:
		sentences = append(sentences, "no reply was much slower than the rest, so all may be hits, or all calls")
	}
	if len(e.Headers) == 0 {
		return paragraph(append(sentences, "no reply had a cache status header, such as Cache-Status or X-Cache-Status"))
	}
	labels := fmt.Sprintf("by %s, %s made a call and %s did not",
		list(e.Headers), units.Plural(e.Labels.Call, "request"), units.Count(e.Labels.NoCall))
	if rest := e.Labels.Unknown + e.Labels.None; rest > 0 {
		labels += "; of " + units.Count(rest) + " it is not known"
	}
	return paragraph(append(sentences, labels))
}

// estimateErrs says which way an estimate can be wrong.
func estimateErrs(e *result.Estimate) []string {
	var sentences []string
	if e.Source != result.FromLatency {
		sentences = append(sentences, "headers count too few calls where a refresh runs in the background, "+
			"and too many where a waiter is labelled a miss or another cache lies behind")
	}
	if e.Source != result.FromHeaders {
		sentences = append(sentences, "latency counts too few calls where nobody waits for them, "+
			"and too many where replies are slow for another reason")
	}
	return sentences
}

func estimatedHerdList(name string, e *result.Estimate) (title string, g grid) {
	title = "estimated herds of " + name
	herds := e.Herds
	if len(herds) > herdsInFull {
		title += fmt.Sprintf(", the %d largest of %s", largestHerds, units.Count(e.Refills))
		herds = result.LargestEstimatedHerds(herds, largestHerds)
	}
	about := func(n *int64) string {
		if n == nil {
			return "?"
		}
		return "~" + units.Count(*n)
	}
	g.header = []string{"at", "key", "waits hint", "slope", "blocked", "calls", "λ×T"}
	for _, h := range herds {
		hint, slope := notApplicable, notApplicable
		if h.Slope != nil {
			hint, slope = string(h.Hint), strings.Replace(fmt.Sprintf("%+.1f", *h.Slope), "-0.0", "+0.0", 1)
		}
		g.rows = append(g.rows, []string{
			instant(h.Start), cmp.Or(h.Key, notApplicable), hint, slope, units.Count(h.Blocked), about(h.Size), about(h.LambdaT),
		})
	}
	return title, g
}
