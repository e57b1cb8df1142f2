package report

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
)

// Plan writes what a run would do. Of each column it reads only the name, kind,
// strategy, target and sensor.
func Plan(w io.Writer, r *result.Result, style Style) error {
	s := r.Scenario
	var streams, columns []string
	keys := units.Count(int64(r.Plan.Keys)) + " requested"
	sharesKeys := false
	for _, stream := range s.Traffic {
		streams = append(streams, describeStream(stream, r.Plan.Duration))
		sharesKeys = sharesKeys || stream.Keys == nil && !stream.Replays()
	}
	if sharesKeys && s.Keys.Count > 1 {
		keys += "; the scenario has " + describeKeys(s.Keys)
	}
	for i := range r.Runs {
		run := &r.Runs[i]
		column := describeRun(run)
		if run.Kind == result.HTTP {
			column += " (sensor: " + run.Origin.Sensor + ")"
		} else if changes := describeChanges(entryOf(r, run)); changes != "" {
			column += ", with " + changes
		}
		columns = append(columns, column)
	}
	requests := units.Count(r.Plan.Requests)
	if len(r.Runs) > 1 && !slices.ContainsFunc(r.Runs, func(run result.Run) bool { return r.PlanOf(&run).Requests != r.Plan.Requests }) {
		requests += " for each column"
	}

	p := newPage(style)
	p.heading(r)
	p.gap()
	p.field("traffic", streams...)
	p.field("log", replayNotes(r)...)
	p.field("events", describeEvents(r)...)
	p.field("requests", requests)
	p.plannedShard(r)
	p.field("duration", r.Plan.Duration.String())
	p.field("peak rate", units.Count(r.Plan.PeakRate)+" req/s, in the busiest second")
	p.field("keys", keys)
	p.field("columns", columns...)
	p.field("checks", s.Checks...)
	p.plannedSweeps(r)
	p.plannedEvents(r)
	for _, outlook := range r.Outlooks {
		p.gap()
		p.lead("best verdict for "+outlook.Name+": "+string(outlook.Best), verdictColours(outlook.Best), "")
		for _, reason := range outlook.Reasons {
			p.wrap(reason)
		}
	}
	p.gap()
	p.wrap("This is a dry run: nothing was sent.")
	return p.writeTo(w)
}

func (p *page) plannedShard(r *result.Result) {
	if shard := r.Shard; shard != nil {
		p.field("shard", fmt.Sprintf("%s, which sends %s of them; shard 0 does any priming and events", shard, units.Count(shard.Requests)))
	}
	if len(r.Runs) > 0 && r.Runs[0].Start != nil {
		p.field("start", r.Runs[0].Start.At.Format(time.RFC3339Nano))
	}
}

// field writes values one below another, with a label beside the first.
func (p *page) field(label string, values ...string) {
	const labelWidth = 11
	for _, value := range values {
		for _, line := range fold(value, p.Width-labelWidth) {
			p.line(fmt.Sprintf("%-*s%s", labelWidth, label, line))
			label = ""
		}
	}
}
