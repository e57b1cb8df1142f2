package report

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// A figure is one row of the side-by-side table. Its cell function gives a
// column's text, and whether that is worth a row: a row that no column finds
// worth it is left out.
type figure struct {
	label string
	cell  cellFunc
}

type cellFunc func(*result.Run) (text string, telling bool)

const verdictLabel = "verdict"

// comparison is the side-by-side table, with a column for each run.
func comparison(runs []result.Run) grid {
	g := grid{header: []string{""}}
	for i := range runs {
		g.header = append(g.header, runs[i].Name)
	}
	for _, f := range slices.Concat(originFigures, readerFigures, costFigures, senderFigures(runs)) {
		row, wanted := []string{f.label}, false
		for i := range runs {
			text, telling := f.cell(&runs[i])
			row, wanted = append(row, text), wanted || telling
		}
		if wanted {
			g.rows = append(g.rows, row)
		}
	}
	return g
}

// pairedLabels names the halves of each row that holds two figures.
var pairedLabels = map[string][2]string{
	"largest herd / λ×T": {"largest herd", "its λ×T"},
	"its gap G / λ×G":    {"its gap G", "its λ×G"},
	"p99 / p99.9":        {"p99", "p99.9"},
	"blocked p50 / p99":  {"blocked p50", "blocked p99"},
}

// unpaired gives each figure of a comparison its own row, which halves its width.
func (g grid) unpaired() grid {
	narrow := grid{header: g.header}
	for _, row := range g.rows {
		labels, paired := pairedLabels[row[0]]
		if !paired {
			narrow.rows = append(narrow.rows, row)
			continue
		}
		upper, lower := []string{labels[0]}, []string{labels[1]}
		for _, cell := range row[1:] {
			first, second, _ := strings.Cut(cell, " / ")
			upper, lower = append(upper, first), append(lower, cmp.Or(second, first))
		}
		narrow.rows = append(narrow.rows, upper, lower)
	}
	return narrow
}

var originFigures = []figure{
	{verdictLabel, func(r *result.Run) (string, bool) { return verdictWord(r.Verdict), true }},
	{"limit", func(r *result.Run) (string, bool) { return limitCell(r), r.Limit != nil }},
	{"sensor", func(r *result.Run) (string, bool) {
		if r.Origin.Calls != nil && !r.Origin.Exact {
			return r.Origin.Sensor + " (inexact)", true
		}
		if r.Origin.Totals {
			return r.Origin.Sensor + " (totals)", true
		}
		return r.Origin.Sensor, r.Kind != result.Simulated
	}},
	{"origin calls", func(r *result.Run) (string, bool) { return measured(r.Origin.Calls, units.Count), true }},
	{"refills", func(r *result.Run) (string, bool) {
		return measured(r.Origin.Refills, units.Count), r.Origin.Refills != nil
	}},
	{"amplification", func(r *result.Run) (string, bool) {
		if r.Origin.Refills != nil && *r.Origin.Refills == 0 {
			return "no refill", true
		}
		return measured(r.Origin.Amplification, times), true
	}},
	{"calls per request", func(r *result.Run) (string, bool) {
		return measured(r.Origin.CallsPerRequest, decimal), r.Origin.CallsPerRequest != nil
	}},
	{"hit rate", func(r *result.Run) (string, bool) {
		return measured(r.Origin.HitRate, percent), r.Origin.HitRate != nil
	}},
	{"peak calls at once", func(r *result.Run) (string, bool) {
		return measured(r.Origin.PeakConcurrency, units.Count), r.Origin.PeakConcurrency != nil
	}},
	{"peak calls a second", func(r *result.Run) (string, bool) {
		return measured(r.Origin.PeakRate, units.Count), r.Origin.PeakRate != nil && len(r.Waves) > 0
	}},
	{"largest herd / λ×T", ofLargestHerd(func(h probe.Herd) (string, bool) {
		return units.Count(h.Size) + " / " + crowd(h, h.LambdaT), true
	})},
	{"its gap G / λ×G", ofLargestHerd(func(h probe.Herd) (string, bool) {
		if h.Totals {
			return notMeasured, false
		}
		return h.Gap.String() + " / " + crowd(h, h.LambdaG), gapMatters(h)
	})},
	{"waiters on that herd", ofLargestHerd(func(h probe.Herd) (string, bool) {
		return measured(h.Waiters, units.Count), positive(h.Waiters)
	})},
	{"keys in largest wave", func(r *result.Run) (string, bool) {
		var keys int64
		for _, wave := range r.Waves {
			keys = max(keys, wave.Keys)
		}
		if r.Origin.Totals {
			return notMeasured, false
		}
		if keys == 0 {
			return noRefillFigure(r), false
		}
		return units.Count(keys), true
	}},
}

var readerFigures = []figure{
	{"readers blocked", func(r *result.Run) (string, bool) {
		return measured(r.Requests.Blocked, units.Count), r.Requests.Blocked != nil
	}},
	{"failed", ifAny(func(r probe.Requests) int64 { return r.Failed })},
	{"timed out", ifAny(func(r probe.Requests) int64 { return r.TimedOut })},
	{"dropped", ifAny(func(r probe.Requests) int64 { return r.Dropped })},
	{"retries", ifAny(func(r probe.Requests) int64 { return r.Retries })},
	{"p50", ofLatency(func(l probe.Latency) string { return l.P50.String() })},
	{"p99 / p99.9", ofLatency(func(l probe.Latency) string {
		return percentile(l.P99, l.Count, 100) + " / " + percentile(l.P999, l.Count, 1000)
	})},
	{"max", ofLatency(func(l probe.Latency) string { return l.Max.String() })},
	{"blocked p50 / p99", func(r *result.Run) (string, bool) {
		switch l := r.BlockedLatency; {
		case l != nil:
			return l.P50.String() + " / " + percentile(l.P99, l.Count, 100), true
		case r.Requests.Blocked == nil:
			return notMeasured, false
		}
		return notApplicable, false
	}},
}

var costFigures = []figure{
	{"stale replies", func(r *result.Run) (string, bool) {
		return measured(r.Requests.Stale, units.Count), positive(r.Requests.Stale)
	}},
	{"greatest stale age", ofCosts(func(c *result.Costs) (string, bool) {
		if c.MaxStaleAge == 0 {
			return notApplicable, false
		}
		return c.MaxStaleAge.String(), true
	})},
	{"cache operations", ofCosts(func(c *result.Costs) (string, bool) { return units.Count(c.CacheOps), true })},
	{"unread refreshes", ofCosts(func(c *result.Costs) (string, bool) {
		return units.Count(c.UnreadRefreshes), c.UnreadRefreshes > 0
	})},
}

// senderFigures has a row for each status, failure and shortage that any run met.
func senderFigures(runs []result.Run) []figure {
	lag := figure{"lag p99", func(r *result.Run) (string, bool) {
		if r.Kind == result.Simulated {
			return notApplicable, false
		}
		return measured(r.Lag, func(l probe.Latency) string { return percentile(l.P99, l.Count, 100) }), true
	}}
	return slices.Concat([]figure{lag},
		tallies(runs, "status ", func(r *result.Replies) map[string]int64 {
			byCode := map[string]int64{}
			for code, n := range r.Statuses {
				byCode[strconv.Itoa(code)] = n
			}
			return byCode
		}),
		tallies(runs, "error: ", func(r *result.Replies) map[string]int64 {
			// A bad status has its row already.
			others := maps.Clone(r.Failures)
			for code := range r.Statuses {
				delete(others, "status "+strconv.Itoa(code))
			}
			return others
		}),
		tallies(runs, "generator: ", func(r *result.Replies) map[string]int64 { return r.Shortages }),
	)
}

func tallies(runs []result.Run, prefix string, tally func(*result.Replies) map[string]int64) []figure {
	seen := map[string]int64{}
	for i := range runs {
		if replies := runs[i].Replies; replies != nil {
			maps.Copy(seen, tally(replies))
		}
	}
	var figures []figure
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		figures = append(figures, figure{prefix + name, func(r *result.Run) (string, bool) {
			if r.Replies == nil {
				return notApplicable, false
			}
			n := tally(r.Replies)[name]
			return units.Count(n), n > 0
		}})
	}
	return figures
}

func ifAny(count func(probe.Requests) int64) cellFunc {
	return func(r *result.Run) (string, bool) {
		n := count(r.Requests)
		return units.Count(n), n > 0
	}
}

func ofLatency(write func(probe.Latency) string) cellFunc {
	return func(r *result.Run) (string, bool) { return measured(r.Latency, write), r.Latency != nil }
}

func ofCosts(cell func(c *result.Costs) (string, bool)) cellFunc {
	return func(r *result.Run) (string, bool) {
		if r.Costs == nil {
			return notMeasured, false
		}
		return cell(r.Costs)
	}
}

func ofLargestHerd(cell func(probe.Herd) (string, bool)) cellFunc {
	return func(r *result.Run) (string, bool) {
		if h, ok := r.LargestHerd(); ok {
			return cell(h)
		}
		return noRefillFigure(r), false
	}
}

// noRefillFigure stands for a herd or wave that did not happen, or was not seen.
func noRefillFigure(r *result.Run) string {
	if r.Origin.Refills == nil {
		return notMeasured
	}
	return notApplicable
}

// verdictWord puts a bad verdict in capitals, so that it stands out without colour.
func verdictWord(v probe.Verdict) string {
	if isBad(v) {
		return strings.ToUpper(string(v))
	}
	return string(v)
}

func isBad(v probe.Verdict) bool {
	return v == probe.Stampede || v == probe.Stalled || v == probe.Leaking
}
