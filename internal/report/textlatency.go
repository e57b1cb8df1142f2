package report

import (
	"math"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
)

// A logAxis places latencies on bars, over whole decades. Zero, which is what a
// simulated hit takes, has no logarithm: it gets a bar of its own, set apart.
type logAxis struct {
	low, high time.Duration
	first     int // the bar of low
	barCount  int
}

func newLogAxis(histograms []*histogram.Histogram, barCount int) logAxis {
	a := logAxis{low: time.Microsecond, barCount: barCount}
	var shortest, longest time.Duration
	for _, h := range histograms {
		if h == nil {
			continue
		}
		for latency := range h.All() {
			if latency == 0 {
				a.first = 3
			} else if shortest == 0 || latency < shortest {
				shortest = latency
			}
			longest = max(longest, latency)
		}
	}
	if longest == 0 {
		shortest = time.Millisecond
	}
	for a.low*10 <= shortest {
		a.low *= 10
	}
	a.high = a.low * 10
	for a.high < longest {
		a.high *= 10
	}
	return a
}

func (a logAxis) bar(latency time.Duration) int {
	if latency <= 0 {
		return 0
	}
	share := math.Log(float64(latency)/float64(a.low)) / math.Log(float64(a.high)/float64(a.low))
	return a.first + int(math.Round(min(max(share, 0), 1)*float64(a.barCount-1-a.first)))
}

func (a logAxis) ticks() []tick {
	var ticks []tick
	if a.first > 0 {
		ticks = append(ticks, tick{0, "0"})
	}
	multiples := []time.Duration{1}
	if a.high/a.low <= 100 {
		multiples = append(multiples, 2, 5)
	}
	for _, multiple := range multiples {
		for at := a.low * multiple; at <= a.high; at *= 10 {
			ticks = append(ticks, tick{a.bar(at), units.Duration(at)})
		}
	}
	return ticks
}

func (a logAxis) count(h *histogram.Histogram) []int64 {
	bars := make([]int64, a.barCount)
	for apart := 1; apart < a.first; apart++ {
		bars[apart] = noData
	}
	for latency, count := range h.All() {
		bars[a.bar(latency)] += count
	}
	return bars
}

// latencyHistograms draws counts on a log scale too, or a herd of 100 among
// 30,000 hits would not show.
func (p *page) latencyHistograms(runs []result.Run) {
	histograms := make([]*histogram.Histogram, len(runs))
	anyMeasured := false
	for i := range runs {
		if runs[i].Latency == nil {
			continue
		}
		// A damaged histogram costs its line of the chart, and not the report.
		if h, err := histogram.Decode(runs[i].Latency.HDR); err == nil {
			histograms[i], anyMeasured = h, true
		}
	}
	if !anyMeasured {
		return
	}
	nameWidth, barCount := p.chartLayout(runs)
	a := newLogAxis(histograms, barCount)
	c := chart{
		title:  "requests by latency (time and counts both on log scales)",
		ticks:  a.ticks(),
		height: func(value, greatest float64) float64 { return math.Log1p(value) / math.Log1p(greatest) },
	}
	for i, h := range histograms {
		s := series{name: runs[i].Name, colours: verdictColours(runs[i].Verdict)}
		if h != nil {
			s.bars, s.note = a.count(h), "max "+runs[i].Latency.Max.String()
		}
		c.series = append(c.series, s)
	}
	p.chart(c, nameWidth, barCount)
}
