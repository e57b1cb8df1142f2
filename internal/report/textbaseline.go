package report

import (
	"github.com/stampede/stampede/internal/result"
)

// baselines draws each column's comparison.
func (p *page) baselines(r *result.Result) {
	for i := range r.Runs {
		run := &r.Runs[i]
		if run.Baseline == nil {
			continue
		}
		if g := baselineTable(run); len(g.rows) > 0 {
			p.list(baselineTitle(run), g, 1, columnGap)
		} else {
			p.gap()
			p.wrap(baselineTitle(run), bold...)
		}
		p.bullets(baselineNotes(run))
	}
}
