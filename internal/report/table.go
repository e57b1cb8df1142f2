// Package report draws a result for people to read.
//
// What a report says is the same in every format: see figures.go, herds.go,
// describe.go, findings.go and causes.go. They give plain text, users' own
// included, which each format must escape. The files named text*.go draw it for
// a terminal.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

const (
	notMeasured   = "not measured"
	notApplicable = "-"
	// thinMark follows a percentile that its sample is too small to support.
	thinMark = "*"
)

// A grid is a table of text. Its first column holds the rows' labels.
type grid struct {
	header []string
	rows   [][]string
}

// notes explains the marks that the grid's cells carry.
func (g grid) notes() []string {
	var notes []string
	for _, note := range []struct{ mark, meaning string }{
		{thinMark, "too few requests for this percentile, so it is just the slowest"},
		{"≤", "calls could not be matched to a key, so this counts the arrivals for all keys"},
	} {
		if slices.ContainsFunc(g.rows, func(row []string) bool {
			return strings.Contains(strings.Join(row[1:], ""), note.mark)
		}) {
			notes = append(notes, note.mark+" "+note.meaning)
		}
	}
	return notes
}

// definitions explains the symbols that a report's text uses.
func definitions(text string) []string {
	var used []string
	if strings.Contains(text, "λ×T") {
		used = append(used, "λ×T: the requests for a key that arrive during one call to an idle origin.")
	}
	if strings.Contains(text, "λ×G") {
		used = append(used, "λ×G: the requests for a key that arrive during the gap G, from the first call until the key is filled.")
	}
	return used
}

// measured writes a figure that may be missing.
func measured[T any](figure *T, write func(T) string) string {
	if figure == nil {
		return notMeasured
	}
	return write(*figure)
}

// ratio takes a whole of 0 as 1.
func ratio(part, whole int64) float64 { return float64(part) / float64(max(whole, 1)) }

func positive(n *int64) bool { return n != nil && *n > 0 }

// decimal writes x to about three significant figures.
func decimal(x float64) string {
	if x >= 100 {
		return units.Count(int64(x + 0.5))
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", x), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func times(x float64) string {
	if x < 10 {
		return fmt.Sprintf("%.1f×", x)
	}
	return units.Count(int64(x+0.5)) + "×"
}

// percent never rounds to all or nothing.
func percent(share float64) string {
	switch {
	case share == 0 || share == 1:
		return fmt.Sprintf("%.0f%%", 100*share)
	case share < 0.001:
		return "<0.1%"
	case share > 0.999:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// percentile marks a value whose sample is smaller than it needs: 100 for p99.
func percentile(value probe.Millis, sample, needs int64) string {
	if sample < needs {
		return value.String() + thinMark
	}
	return value.String()
}

// instant writes a time in the run, finely enough to find it in a log.
func instant(at probe.Seconds) string {
	return units.ExactDuration(time.Duration(at).Round(time.Millisecond))
}

// list joins items as a sentence does: a, b and c.
func list(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
