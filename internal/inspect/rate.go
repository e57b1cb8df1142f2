package inspect

import (
	"iter"
	"slices"
	"time"

	"github.com/stampede/stampede/probe"
)

const maxSlices = 600

// A Timeline is the log cut into slices of one width, from time 0.
type Timeline struct {
	Width    probe.Seconds `json:"width_s"`
	Requests []int64       `json:"requests"`
	// PeakRate is each slice's busiest second, so that no spike is averaged away.
	PeakRate []int64 `json:"peak_rate"`
}

// span runs from the first logged time to the last.
func (l *Log) span() time.Duration {
	if l.trace.Coarse {
		return l.last().Truncate(time.Second)
	}
	return l.last()
}

// meanRate takes the log to last a second at least, as the peak does.
func (l *Log) meanRate(requests int) float64 {
	length := l.span()
	if l.trace.Coarse {
		length += time.Second
	}
	return float64(requests) / max(length, time.Second).Seconds()
}

// windows yields the number and count of each window that has arrivals. The
// first window starts lead before time 0.
func windows(times iter.Seq[time.Duration], width, lead time.Duration) iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		var number, count int64
		end := width - lead
		for at := range times {
			if at >= end {
				if count > 0 && !yield(number, count) {
					return
				}
				number, count = int64((at+lead)/width), 0
				end = time.Duration(number+1)*width - lead
			}
			count++
		}
		if count > 0 {
			yield(number, count)
		}
	}
}

// lead is how far into its second of the clock time 0 lies.
func (l *Log) lead() time.Duration { return time.Duration(l.trace.Start.Nanosecond()) }

// seconds yields the start and count of each second of the clock, which is how
// the log's own timestamps would be counted.
func (l *Log) seconds() iter.Seq2[time.Duration, int64] {
	lead := l.lead()
	return func(yield func(time.Duration, int64) bool) {
		for second, count := range windows(slices.Values(l.trace.At), time.Second, lead) {
			if !yield(max(time.Duration(second)*time.Second-lead, 0), count) {
				return
			}
		}
	}
}

func (l *Log) busiestSecond() (at time.Duration, most int64) {
	for start, count := range l.seconds() {
		if count > most {
			at, most = start, count
		}
	}
	return at, most
}

func (l *Log) timeline() Timeline {
	width := sliceWidth(l.last())
	count := l.last()/width + 1
	t := Timeline{Width: probe.Seconds(width), Requests: make([]int64, count), PeakRate: make([]int64, count)}
	for slice, requests := range windows(slices.Values(l.trace.At), width, 0) {
		t.Requests[slice] = requests
	}
	for start, requests := range l.seconds() {
		t.PeakRate[start/width] = max(t.PeakRate[start/width], requests)
	}
	return t
}

func sliceWidth(last time.Duration) time.Duration {
	for _, seconds := range []time.Duration{1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800} {
		if width := seconds * time.Second; last/width < maxSlices {
			return width
		}
	}
	return (last / maxSlices).Truncate(time.Hour) + time.Hour
}
