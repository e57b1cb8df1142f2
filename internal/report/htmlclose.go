package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// A closeView is a moment of one column, which begins at time 0.
type closeView struct {
	lane
	text   string
	marked []time.Duration
}

func (h *htmlReport) closeHerds() []htmlBlock {
	var views []closeView
	for _, c := range h.columns {
		herd, ok := c.run.LargestHerd()
		if !ok || herd.Totals {
			continue
		}
		v := closeView{closeLane(c, herd), fmt.Sprintf("%s for key %s at %s; λ×T is %s.",
			units.Plural(herd.Size, "call"), keyOf(herd), instant(herd.Start), crowd(herd, herd.LambdaT)), []time.Duration{0}}
		if herd.Filled {
			v.marked = append(v.marked, time.Duration(herd.Gap))
		}
		views = append(views, v)
	}
	return closeBlocks("Around the largest herd: ", views)
}

// closeWaves shows what the largest herd misses: a wave's herds are small.
func (h *htmlReport) closeWaves() []htmlBlock {
	var views []closeView
	for _, c := range h.columns {
		near := c.run.WaveCloseUp
		if near == nil || len(c.run.Waves) == 0 {
			continue
		}
		wave := slices.MaxFunc(c.run.Waves, func(a, b probe.Wave) int { return cmp.Compare(a.Concurrency, b.Concurrency) })
		views = append(views, closeView{
			lane{c, near.Timeline, time.Duration(near.Start - wave.Start)},
			fmt.Sprintf("%s refilled together at %s.", units.Plural(wave.Keys, "key"), instant(wave.Start)), []time.Duration{0},
		})
	}
	return closeBlocks("Around the largest wave: ", views)
}

// closeLane puts the start of a column's largest herd at time 0.
func closeLane(c *htmlColumn, herd probe.Herd) lane {
	start := time.Duration(herd.Start)
	if near := c.run.CloseUp; near != nil {
		return lane{c, near.Timeline, time.Duration(near.Start) - start}
	}
	t := c.run.Timeline
	width, length := time.Duration(max(t.Width, 1)), time.Duration(max(herd.Span, 2*herd.T))
	first, last := int(max((start-length/4)/width-1, 0)), int((start+length+length/4)/width+2)
	t.Arrivals, t.PeakInFlight, t.MaxLatency = between(t.Arrivals, first, last), between(t.PeakInFlight, first, last), between(t.MaxLatency, first, last)
	return lane{c, t, time.Duration(first)*width - start}
}

func between[T any](values []T, first, last int) []T {
	first = min(first, len(values))
	return values[first:min(max(last, first), len(values))]
}

// closeBlocks draws the views on the same vertical scales.
func closeBlocks(title string, views []closeView) []htmlBlock {
	views = slices.DeleteFunc(views, func(v closeView) bool { return v.end() <= v.start })
	var lanes []lane
	for _, v := range views {
		lanes = append(lanes, v.lane)
	}
	var blocks []htmlBlock
	for _, v := range views {
		b := htmlBlock{Half: len(views) > 1, Columns: []*htmlColumn{v.column}, Title: v.column.Name, Text: []string{v.text}}
		x := timeAxis(v.start, v.end(), 5)
		for _, m := range []measure{arriving, inFlight, slowest} {
			p := m.plot(v.lane, x, m.axis(lanes), 48)
			p.Column, p.Caption, p.Title = nil, m.name, title+p.Title
			if m.name == arriving.name && p.Height > 0 {
				p.Paths[0].Class, p.Note = "area plain", "slices of "+v.Width.String()
			}
			for _, at := range v.marked {
				p.Events = append(p.Events, svgTick{At: x.at(float64(at))})
			}
			b.Plots = append(b.Plots, p)
		}
		labelLast(b.Plots)
		blocks = append(blocks, b)
	}
	return blocks
}
