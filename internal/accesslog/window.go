package accesslog

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// A window is the part of a log to keep, by its times as they were logged.
type window struct {
	from, until bound
	// Of the requests offered so far, inside or not.
	first, last int64
	zone        time.Duration
	bareNumbers bool
}

type bound struct {
	set bool
	moment
}

func newWindow(o Options, times timeReader) (window, error) {
	w := window{first: math.MaxInt64}
	var err error
	if w.from, err = parseBound("--from", o.From, times); err != nil {
		return w, err
	}
	if w.until, err = parseBound("--until", o.Until, times); err != nil {
		return w, err
	}
	if w.until.set && (!w.from.set || w.from.offset == w.until.offset && w.from.zoneless == w.until.zoneless) && w.until.nanos <= w.from.nanos {
		return w, fmt.Errorf("--until %s is not after the window's start; both it and --from count from the start of the log", o.Until)
	}
	return w, nil
}

var withoutSeconds = regexp.MustCompile(`^([^:]*[ T]\d\d?:\d\d)([^:\d].*)?$`)

func parseBound(flag, text string, times timeReader) (bound, error) {
	if text = strings.TrimSpace(text); text == "" {
		return bound{}, nil
	}
	offset, notOffset := units.ParseDuration(text)
	if notOffset == nil {
		return bound{true, moment{nanos: int64(offset), offset: true}}, nil
	}
	for _, whole := range []string{text, withoutSeconds.ReplaceAllString(text, "$1:00$2"), text + " 00:00:00"} {
		switch at, err := times.read([]byte(whole), 0); {
		case err == nil && !at.offset:
			return bound{true, at}, nil
		case err == nil && at.bare:
			return bound{}, fmt.Errorf("%s: %w", flag, notOffset)
		case isRefusal(err):
			return bound{}, fmt.Errorf("%s: %w", flag, err)
		}
	}
	return bound{}, fmt.Errorf(`%s: %.64q is neither an offset nor a date with a time; write it like 90s, or "2026-03-01 10:00:00"`, flag, text)
}

// mayHold is asked while the log's start is still unknown. That can only move
// back, so only an offset at which the window opens has to wait for holds.
func (w *window) mayHold(at moment) (bool, error) {
	if w.first == math.MaxInt64 {
		w.zone, w.bareNumbers = at.zone, at.bare
	}
	w.first, w.last = min(w.first, at.nanos), max(w.last, at.nanos)
	switch {
	case at.offset && (w.from.set && !w.from.offset || w.until.set && !w.until.offset):
		return false, refuse("the log has no dates; give --from and --until as offsets, such as 90s")
	case at.zone != w.zone && (w.from.zoneless || w.until.zoneless):
		return false, refuse("the log has more than one time zone; end --from and --until with one, such as Z or +01:00")
	}
	return (w.from.offset || w.opened(at.nanos)) && !w.closed(at.nanos), nil
}

func (w *window) holds(at int64) bool { return w.opened(at) && !w.closed(at) }

func (w *window) opened(at int64) bool { return !w.from.set || w.reached(w.from, at) }

func (w *window) closed(at int64) bool { return w.until.set && w.reached(w.until, at) }

func (w *window) reached(b bound, at int64) bool {
	switch {
	case b.offset:
		return at-w.first >= b.nanos
	case b.zoneless: // as the log's own clock shows it
		return at+int64(w.zone) >= b.nanos
	}
	return at >= b.nanos
}

func (w *window) describeLog(offsets bool) string {
	lasts := "it lasts " + units.Duration(time.Duration(w.last-w.first))
	if offsets {
		return lasts
	}
	show := func(at int64) string {
		return time.Unix(0, at).In(time.FixedZone("", int(w.zone.Seconds()))).Format(time.RFC3339)
	}
	return fmt.Sprintf("%s, from %s to %s", lasts, show(w.first), show(w.last))
}
