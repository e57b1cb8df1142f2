package report

import (
	"slices"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// callsOverTime draws the origin calls in flight. That figure, unlike a count of
// calls, does not depend on how wide a column's time slices are.
func (p *page) callsOverTime(r *result.Result) {
	title, heights := "origin calls in flight over time", func(t probe.Timeline) []int64 { return t.PeakInFlight }
	// Totals have only the count, so it is drawn where no column has more.
	if len(r.Runs) > 0 && !slices.ContainsFunc(r.Runs, func(run result.Run) bool { return !run.Origin.Totals }) {
		title, heights = "origin calls counted at a time", func(t probe.Timeline) []int64 { return t.Calls }
	}
	var length time.Duration
	for i := range r.Runs {
		t := r.Runs[i].Timeline
		length = max(length, time.Duration(t.Width)*time.Duration(len(heights(t))))
	}
	if length <= 0 {
		return
	}
	var longest probe.Seconds
	for i := range r.Runs {
		if run := &r.Runs[i]; !r.Of(run).Partial {
			longest = max(longest, r.PlanOf(run).Duration)
		}
	}
	length = max(length, time.Duration(longest))
	nameWidth, barCount := p.chartLayout(r.Runs)
	c := chart{
		title:  title + " (one scale; · is none)",
		height: func(value, greatest float64) float64 { return value / greatest },
	}
	for i := range r.Runs {
		run := &r.Runs[i]
		s := series{name: run.Name, colours: verdictColours(run.Verdict)}
		if t := run.Timeline; len(heights(t)) > 0 && t.Width > 0 {
			t.PeakInFlight = heights(t)
			s.bars = peaks(t, length, barCount, r.Of(run).Partial || r.PlanOf(run).Duration < longest)
			s.note = "peak " + units.Count(slices.Max(s.bars))
		}
		c.series = append(c.series, s)
	}
	step := tickStep(length / time.Duration(max(barCount/8, 1)))
	for n := range length/step + 1 {
		c.ticks = append(c.ticks, tick{min(barAt(n*step, length, barCount), barCount-1), units.Duration(n * step)})
	}
	p.chart(c, nameWidth, barCount)
}

func barAt(at, length time.Duration, barCount int) int {
	return int(float64(at) * float64(barCount) / float64(length))
}

// peaks gives each bar the greatest of the slices that it overlaps, so that no
// spike is lost. After its timeline a run was idle, unless it was cut short.
func peaks(t probe.Timeline, length time.Duration, barCount int, cutShort bool) []int64 {
	bars := make([]int64, barCount)
	if cutShort {
		bars = slices.Repeat([]int64{noData}, barCount)
	}
	width := time.Duration(t.Width)
	for i, inFlight := range t.PeakInFlight {
		start := time.Duration(i) * width
		last := min(barAt(start+width-1, length, barCount), barCount-1)
		for bar := max(barAt(start, length, barCount), 0); bar <= last; bar++ {
			bars[bar] = max(bars[bar], inFlight)
		}
	}
	return bars
}

// tickStep is the first round interval that is no shorter than least.
func tickStep(least time.Duration) time.Duration {
	for _, scale := range []struct {
		unit   time.Duration
		counts []time.Duration
	}{
		{time.Millisecond, []time.Duration{1, 2, 5, 10, 20, 50, 100, 200, 500}},
		{time.Second, []time.Duration{1, 2, 5, 10, 20, 30}},
		{time.Minute, []time.Duration{1, 2, 5, 10, 20, 30}},
	} {
		for _, count := range scale.counts {
			if count*scale.unit >= least {
				return count * scale.unit
			}
		}
	}
	return least.Truncate(time.Hour) + time.Hour
}
