package inspect

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/units"
)

const (
	// These keep a scenario short enough to read, and within its 100 streams.
	maxPieces, maxPiecesApart = 24, 12

	// A scenario's own limits.
	maxDuration = 7 * 24 * time.Hour
	maxSize     = 1_000_000
)

// Imitate writes a scenario with the log's shape. It is made of numbers alone, so
// no path, host, file name or date can reach it.
func (l *Log) Imitate() ([]byte, error) {
	step := 100 * time.Millisecond
	if l.trace.Coarse {
		step = time.Second
	}
	duration := l.last().Truncate(step) + step
	if duration > maxDuration {
		return nil, fmt.Errorf("the log lasts %s, and a scenario's limit is 7 days; choose a part with --from and --until", units.Duration(l.span()))
	}

	everyone := l.allBut(nil)
	usual := l.fitClumps(everyone)
	apart := l.keysApart(usual)
	w := writer{even: l.isEven()}
	keys := "1"
	if rest := l.allBut(apart); rest.requests > 0 {
		if len(apart) > 0 {
			usual = l.fitClumps(rest)
			w.comment("All keys but those set apart below.")
		}
		keys = describeKeys(l.fitZipf(rest, usual), len(apart))
		w.add(rateFit{rest, usual, step, duration}, maxPieces, "")
	}
	for number, key := range apart {
		g := l.only(key)
		w.comment("Key %d: %s%% of the requests.", number, figure(100*float64(g.requests)/float64(everyone.requests)))
		w.add(rateFit{g, l.fitClumps(g), step, duration}, maxPiecesApart/len(apart), fmt.Sprintf(", keys: {first: %d}", number))
	}
	return fmt.Appendf(nil, `# Written by stampede inspect. Scale it with --rate.
description: Imitates a log of %s over %s.
duration: %s
keys: %s
traffic:
%s# A log does not show the stack. Set these to yours.
origin: {latency: %s}
# cache: {ttl: 60s}
`, units.Plural(int64(everyone.requests), "request"), units.Duration(duration), units.ExactDuration(duration), keys, w.String(), units.ExactDuration(l.t)), nil
}

// isEven holds for arrivals far more regular than chance, as from a timer.
func (l *Log) isEven() bool {
	widths := l.measurable(100*time.Millisecond, time.Second)
	return len(widths) > 0 && l.dispersion(l.trace.At, widths[len(widths)-1]).dispersion() < 0.25
}

func describeKeys(z zipf, first int) string {
	fields := []string{"count: " + strconv.Itoa(z.count)}
	if z.skew > 0 {
		fields = append(fields, "pick: zipf", "skew: "+figure(z.skew))
	}
	if first > 0 {
		fields = append(fields, "first: "+strconv.Itoa(first))
	}
	if len(fields) == 1 {
		return strconv.Itoa(z.count)
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// A writer collects the lines of a scenario's traffic.
type writer struct {
	strings.Builder
	even bool
	// flows says that a stream has a rate, without which --rate cannot scale.
	flows bool
}

func (w *writer) comment(format string, values ...any) { fmt.Fprintf(w, "  # "+format+"\n", values...) }

// add writes the streams of a group, each with that ending.
func (w *writer) add(f rateFit, most int, ending string) {
	if f.share > 0 && f.share < 1 {
		most = max(most/2, 3) // each piece takes two streams
	}
	pieces := slices.DeleteFunc(f.pieces(most), func(p piece) bool { return p.count == 0 })
	for i, p := range pieces {
		stream := func(fields string, few bool) {
			if p.from > 0 {
				fields += ", from: " + units.ExactDuration(p.from)
			}
			if p.until < f.duration {
				fields += ", until: " + units.ExactDuration(p.until)
			}
			if few || w.even {
				fields += ", arrivals: even"
			}
			fmt.Fprintf(w, "  - {%s%s}\n", fields, ending)
			w.flows = true
		}
		if at, ok := f.instant(p); ok && (w.flows || i < len(pieces)-1) {
			fmt.Fprintf(w, "  - {shape: burst, size: %.0f, at: %s%s}\n", p.count, units.ExactDuration(at), ending)
			continue
		}
		// Chance would move a small count too far, so that is spaced evenly.
		lone := p.rate()
		if groups := math.Round(p.count * f.share / f.size); groups >= 1 && p.until-p.from >= 2*f.spread {
			few, clumped := float64(f.requests)*f.share/f.size < minRequests, p.rate()*f.share
			if few {
				clumped = 0.99 * groups * f.size / p.seconds() // rounding up would start one more
			}
			stream(fmt.Sprintf("shape: clumps, rate: %s, size: %.0f, spread: %s", rate(clumped), f.size, units.ExactDuration(f.spread)), few)
			lone *= 1 - f.share
		}
		switch {
		case lone == 0:
		case f.tilt(p) == 0:
			stream("rate: "+rate(lone), f.requests < minRequests)
		default:
			stream(fmt.Sprintf("shape: ramp, rate: %s, to: %s", rate(f.rateAt(p, 0)), rate(f.rateAt(p, 1))), f.requests < minRequests)
		}
	}
}

// rate writes a low one by the minute or the hour.
func rate(perSecond float64) string {
	switch {
	case perSecond >= 1 || perSecond == 0:
		return figure(perSecond)
	case perSecond >= 1.0/60:
		return figure(perSecond*60) + "/m"
	}
	return figure(perSecond*3600) + "/h"
}

// figure writes x to three significant figures, with no exponent.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
