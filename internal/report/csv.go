package report

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
)

// writeCSV writes a row for each column of the result, under the same header
// whatever was run. What was not measured is an empty cell.
func writeCSV(w io.Writer, r *result.Result) error {
	rows := [][]string{nil}
	for i := range r.Runs {
		var names, values []string
		for _, cell := range csvRow(r, &r.Runs[i]) {
			names, values = append(names, cell.name), append(values, cell.value)
		}
		rows[0] = names
		rows = append(rows, values)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

type csvCell struct{ name, value string }

func csvRow(r *result.Result, run *result.Run) []csvCell {
	own, plan, requests, origin := r.Of(run), r.PlanOf(run), run.Requests, run.Origin
	var source, checks, baseline, limitEnding string
	if s := r.SourceOf(run); s != nil {
		source = s.Label
	}
	if len(run.Checks) > 0 {
		checks = string(probe.Overall(run.Checks))
	}
	if run.Baseline != nil {
		baseline = string(run.Baseline.Outcome)
	}
	if run.Limit != nil {
		limitEnding = string(run.Limit.Ending)
	}
	var varied result.Varied
	if run.Varied != nil {
		varied = *run.Varied
	}
	var herd, lambdaT *int64
	if h, ok := run.LargestHerd(); ok && origin.Refills != nil {
		herd = &h.Size
		if crowd(h, h.LambdaT) != notMeasured && !h.UpperBound {
			lambdaT = &h.LambdaT
		}
	}
	var errorRate *float64
	if requests.Scheduled > requests.Dropped {
		errorRate = new(requests.ErrorRate())
	}
	return []csvCell{
		{"name", csvText(run.Name)},
		{"kind", csvText(string(run.Kind))},
		{"verdict", csvText(string(run.Verdict))},
		{"checks", csvText(checks)},
		{"baseline", csvText(baseline)},
		{"partial", strconv.FormatBool(own.Partial)},
		{"sensor", csvText(origin.Sensor)},
		{"calls", csvNumber(origin.Calls)},
		{"refills", csvNumber(origin.Refills)},
		{"amplification", csvNumber(origin.Amplification)},
		{"herd", csvNumber(herd)},
		{"lambda_t", csvNumber(lambdaT)},
		{"peak_concurrency", csvNumber(origin.PeakConcurrency)},
		{"peak_rate", csvNumber(origin.PeakRate)},
		{"hit_rate", csvNumber(origin.HitRate)},
		{"scheduled", csvNumber(&requests.Scheduled)},
		{"ok", csvNumber(&requests.OK)},
		{"failed", csvNumber(&requests.Failed)},
		{"timed_out", csvNumber(&requests.TimedOut)},
		{"dropped", csvNumber(&requests.Dropped)},
		{"retries", csvNumber(&requests.Retries)},
		{"blocked", csvNumber(requests.Blocked)},
		{"stale", csvNumber(requests.Stale)},
		{"error_rate", csvNumber(errorRate)},
		{"p50_ms", csvTime(run.Latency, func(l *probe.Latency) probe.Millis { return l.P50 })},
		{"p90_ms", csvTime(run.Latency, func(l *probe.Latency) probe.Millis { return l.P90 })},
		{"p99_ms", csvTime(run.Latency, p99Of)},
		{"p99.9_ms", csvTime(run.Latency, func(l *probe.Latency) probe.Millis { return l.P999 })},
		{"p99.99_ms", csvTime(run.Latency, func(l *probe.Latency) probe.Millis { return l.P9999 })},
		{"max_ms", csvTime(run.Latency, func(l *probe.Latency) probe.Millis { return l.Max })},
		{"blocked_p99_ms", csvTime(run.BlockedLatency, p99Of)},
		{"lag_p99_ms", csvTime(run.Lag, p99Of)},
		{"varied_path", csvText(varied.Path)},
		{"varied_value", csvText(varied.Value)},
		{"flat_of", csvText(run.FlatOf)},
		{"limit_rate", csvNumber(run.LimitRate)},
		{"limit_ending", csvText(limitEnding)},
		{"strategy", csvText(run.Strategy)},
		{"target", csvText(run.Target)},
		{"scenario", csvText(own.Scenario.Name)},
		{"seed", strconv.FormatUint(r.ScenarioOf(run).Seed, 10)},
		{"duration_s", csvNumber(new(time.Duration(plan.Duration).Seconds()))},
		{"started_at", own.StartedAt.UTC().Format(time.RFC3339)},
		{"version", csvText(own.Version)},
		{"source", csvText(source)},
		{"skipped_lines", csvNumber(&plan.SkippedLines)},
		{"log_notes", csvText(strings.Join(logNotes(plan), " "))},
	}
}

func p99Of(l *probe.Latency) probe.Millis { return l.P99 }

func csvNumber[T int64 | float64](n *T) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(float64(*n), 'f', -1, 64)
}

func csvTime(l *probe.Latency, pick func(*probe.Latency) probe.Millis) string {
	if l == nil {
		return ""
	}
	return csvNumber(new(float64(pick(l)) / float64(time.Millisecond)))
}

// formula matches where a spreadsheet would start one. In many locales it
// begins a new cell at a semicolon.
var formula = regexp.MustCompile(`(^|;)([\pZ"]*[=+\-@＝＋－＠])`)

func csvText(text string) string { return formula.ReplaceAllString(printable(text), "$1'$2") }
