package report

import (
	"fmt"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// advice draws each target's diagnosis, and the simulated fixes.
func (p *page) advice(r *result.Result) {
	explained := map[string]string{} // by change, the first column that needed it
	for i := range r.Runs {
		run := &r.Runs[i]
		for _, f := range run.Diagnosis {
			p.gap()
			p.lead("diagnosis of "+ofStream(f.Stream, run)+": "+f.Summary+".", bold, f.Evidence)
			change := fmt.Sprint(f.Change, f.Settings)
			if first, repeated := explained[change]; repeated {
				p.wrap("Change it as for " + first + ".")
				continue
			}
			explained[change] = ofStream(f.Stream, run)
			p.wrap(f.Change)
			for _, setting := range f.Settings {
				p.wrap("in " + setting.Product + ": " + setting.Text)
			}
		}
		if len(run.Advice) > 0 {
			p.gap()
			p.wrap("fixes for "+ofStream(run.Advice[0].Basis.Stream, run)+" (simulated)", text.Bold)
			p.wrap(describeBasis(run.Advice[0].Basis), text.Faint)
			p.sideBySide(adviceGrid(run.Advice))
		}
	}
}

func ofStream(stream string, run *result.Run) string {
	if stream == "" {
		return run.Name
	}
	return stream + " on " + run.Name
}

func describeBasis(b result.Basis) string {
	basis := fmt.Sprintf("%s req/s on %s for %s, T %s", decimal(b.Rate), units.Plural(int64(b.Keys), "key"), b.Duration, b.T)
	if b.TTL != nil {
		basis += fmt.Sprintf(", TTL %s (%s)", b.TTL, b.TTLSource)
	}
	if b.Refills != "" {
		basis += ", " + b.Refills + " refills only"
	}
	return basis
}

func adviceGrid(advice []result.Advice) grid {
	g := grid{header: []string{"", "calls", "at once", "blocked", "for up to", "stale", "by up to"}}
	length := func(count int64, longest probe.Millis) string {
		if count == 0 {
			return notApplicable
		}
		return longest.String()
	}
	for _, a := range advice {
		g.rows = append(g.rows, []string{
			a.Fix, units.Count(a.Calls), units.Count(a.PeakConcurrency),
			units.Count(a.Blocked), length(a.Blocked, a.LongestWait), units.Count(a.Stale), length(a.Stale, a.MaxStaleAge),
		})
	}
	return g
}
