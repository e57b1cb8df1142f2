package report

import (
	"math"
	"reflect"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
)

// A terminal has room for a few of the sweep's figures.
const mostSweepCharts = 2

// sweeps draws the steps of each search, and the outcome against a varied value.
func (p *page) sweeps(r *result.Result) {
	for i := range r.Runs {
		if run := &r.Runs[i]; run.Limit != nil {
			g := limitSteps(run)
			p.list("steps of "+run.Name+" (limit: "+limitCell(run)+")", g, len(g.header), columnGap)
		}
	}
	s, ok := sweepOf(r)
	if !ok {
		return
	}
	figures := sweepFigures(r)
	for _, f := range figures[:min(len(figures), mostSweepCharts)] {
		p.sweepChart(s, f)
	}
	if answers := sweepAnswers(r); len(answers) > 0 {
		p.gap()
		for _, answer := range answers {
			p.wrap(answer)
		}
	}
}

// sweepChart has a bar for each value, all from zero on one scale.
func (p *page) sweepChart(s sweep, f sweepFigure) {
	var greatest float64
	var valueWidth, figureWidth int
	for _, series := range s.series {
		for i, run := range series.runs {
			if run != nil {
				value, shown, _ := f.read(run)
				greatest, figureWidth = max(greatest, value), max(figureWidth, widthOf(shown))
				valueWidth = min(max(valueWidth, widthOf(printable(s.values[i]))), p.Width/4)
			}
		}
	}
	room := max(1, min(p.Width, maxProseWidth)-valueWidth-figureWidth-len(probe.Inconclusive)-4*narrowGap)
	p.gap()
	p.wrap(f.label+" by "+s.path, text.Bold)
	for _, series := range s.series {
		p.wrap(series.name)
		for i, run := range series.runs {
			if run == nil {
				continue
			}
			value, shown, _ := f.read(run)
			bar := ""
			if value > 0 {
				bar = strings.Repeat("█", int(math.Ceil(value/greatest*float64(room))))
			}
			colours := verdictColours(run.Verdict)
			p.line(strings.Join([]string{
				"", text.AlignRight.Apply(text.Snip(printable(s.values[i]), valueWidth, "…"), valueWidth),
				p.paint(bar, colours) + strings.Repeat(" ", max(0, room-widthOf(bar))),
				text.AlignRight.Apply(shown, figureWidth), p.paint(printable(verdictWord(run.Verdict)), colours),
			}, strings.Repeat(" ", narrowGap)))
		}
	}
}

// plannedSweeps adds to a plan what a search would do.
func (p *page) plannedSweeps(r *result.Result) {
	var climbs []string
	for i := range r.Runs {
		run := &r.Runs[i]
		if run.Limit == nil {
			continue
		}
		var rates []string
		for _, step := range run.Limit.Steps {
			rates = append(rates, perSecond(step.Rate))
		}
		climb := run.Name + ": " + list(rates) + ", the ceiling"
		if run.Limit.Recovery > 0 {
			climb += ", with " + run.Limit.Recovery.String() + " between steps"
		}
		climbs = append(climbs, climb)
	}
	if len(climbs) > 0 {
		p.field("steps", append(climbs, "the climb ends at the first step that fails, and lower steps then narrow the limit to 5%")...)
	}
	if s, ok := sweepOf(r); ok {
		p.field("varies", s.path+": "+list(s.values))
	}
	var own []string
	for i := range r.Runs {
		if run := &r.Runs[i]; !reflect.DeepEqual(r.PlanOf(run), r.Plan) {
			plan := r.PlanOf(run)
			own = append(own, run.Name+": "+decimal(float64(plan.Requests))+" requests in "+plan.Duration.String()+
				", up to "+decimal(float64(plan.PeakRate))+" in a second")
		}
	}
	if len(own) > 0 {
		p.field("own plans", append(own, "the figures at the top are those of the heaviest load")...)
	}
}
