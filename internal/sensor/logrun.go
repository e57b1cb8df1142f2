package sensor

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"github.com/stampede/stampede/internal/accesslog"
	"github.com/stampede/stampede/internal/units"
)

const (
	// clockTolerance is how far the origin's clock may be from ours.
	clockTolerance = 250 * time.Millisecond
	// promptLine is how long a line may take to reach us and still vouch for that clock.
	promptLine = 1250 * time.Millisecond

	leastLinger = 500 * time.Millisecond
	// emptyLinger gives a buffered log that has shown nothing a chance.
	emptyLinger = 5 * time.Second
	// untimedGrain groups lines that have milliseconds but no durations.
	untimedGrain = 50 * time.Millisecond
)

// A logRun takes the lines of one run, and notes what makes them doubtful.
type logRun struct {
	start    time.Time
	recorder *Recorder

	lines, calls, coarse, untimed int64
	longest                       time.Duration
	lastRead                      time.Time
	// A line's delay runs from its time until we read it. Its clock and its
	// buffer both add to that.
	leastDelay, mostDelay time.Duration
	// punctual means that the first call began just as the load did.
	punctual bool
	// early holds the targets of lines that came during the run with a time just
	// before it. If one repeats, a slow clock may have moved a herd out of sight.
	early       map[string]bool
	earlyRepeat bool

	rejected  int64
	rejection error
	rotation  string
}

func (r *logRun) reject(err error) {
	r.rejected++
	r.rejection = cmp.Or(r.rejection, err)
}

func (r *logRun) rotated(how string) {
	r.rotation = cmp.Or(r.rotation, fmt.Sprintf("the origin log was rotated at %s (%s), so calls may be uncounted; run again between rotations.",
		units.Duration(max(0, time.Since(r.start))), how))
}

func (r *logRun) add(e accesslog.Entry, read time.Time) {
	// The true time is up to one unit later than the logged one.
	latest, began := e.Time.Add(time.Millisecond), e.Time
	if !e.Precise {
		latest = e.Time.Add(time.Second)
	}
	delay := read.Sub(e.Time)
	if delay > 0 {
		delay = max(0, read.Sub(latest))
	}
	if r.lines++; r.lines == 1 || delay < r.leastDelay {
		r.leastDelay = delay
	}
	r.lastRead = read
	if latest.Before(r.start) {
		if read.Sub(r.start) > 2*logPoll && r.start.Sub(latest) < promptLine+time.Second {
			r.earlyRepeat = r.earlyRepeat || r.early[string(e.Target)]
			r.early[string(e.Target)] = true
		}
		return
	}
	r.mostDelay, r.longest = max(r.mostDelay, delay), max(r.longest, e.Duration)
	if r.calls++; r.calls == 1 && e.Timed {
		r.punctual = e.Time.Add(-e.Duration).Sub(r.start).Abs() <= clockTolerance+latest.Sub(e.Time)
	}
	switch {
	case !e.Precise:
		r.coarse++
	case !e.Timed:
		r.untimed++
	default:
		began = e.Time.Add(-e.Duration)
	}
	if began.Before(r.start) {
		began = r.start
	}
	answered := e.Status < http.StatusBadRequest || e.Status == http.StatusNotFound || e.Status == http.StatusGone
	// A line from the far future must not stretch the run to reach it.
	if delay > -time.Minute {
		r.recorder.Add(loggedSubject(e), began, e.Time, !answered)
	}
}

func (r *logRun) grain() time.Duration {
	switch {
	// Some servers drop a fraction that is zero.
	case r.coarse > r.calls/100:
		return time.Second
	case r.untimed > 0:
		return untimedGrain
	}
	return 0
}

// linger is how long after the load a line may still come.
func (r *logRun) linger(patience time.Duration) time.Duration {
	if r.lines+r.rejected == 0 {
		return min(patience, emptyLinger)
	}
	return min(patience, leastLinger+r.longest+r.mostDelay)
}

func (r *logRun) quietFor(d time.Duration) bool { return time.Since(r.lastRead) >= d }

func (r *logRun) doubts(patience time.Duration) []string {
	var doubts []string
	if r.rotation != "" {
		doubts = append(doubts, r.rotation)
	}
	if r.rejected > 0 {
		doubts = append(doubts, fmt.Sprintf("%s of the origin log could not be read, and may hold calls (of the first: %v); give the log's own format with --origin-log-format.",
			units.Plural(r.rejected, "line"), r.rejection))
	}
	switch {
	case r.lines+r.rejected == 0:
		doubts = append(doubts, "no line was added to the origin log; check that it is the origin's, and that any buffer is flushed every second (nginx: flush=1s).")
	case r.leastDelay < -clockTolerance:
		doubts = append(doubts, fmt.Sprintf("the origin log's clock is %s or more ahead of ours, so its calls cannot be held against our requests; set both clocks, and check the log's time zone.",
			units.Duration(-r.leastDelay)))
	case r.leastDelay > promptLine && !r.punctual:
		doubts = append(doubts, fmt.Sprintf("every line of the origin log came %s or more after its time, so its clock is behind ours or it is buffered; set both clocks, and flush it every second (nginx: flush=1s).",
			units.Duration(r.leastDelay)))
	case r.earlyRepeat:
		doubts = append(doubts, "repeated calls came in the origin log during the run with times just before it, so its clock is behind ours or it is buffered; set both clocks, or turn off its buffer.")
	case r.mostDelay > patience:
		doubts = append(doubts, fmt.Sprintf("lines of the origin log came up to %s late, so the last calls may be missing; flush it every second (nginx: flush=1s), or raise --timeout to wait longer.",
			units.Duration(r.mostDelay)))
	}
	return doubts
}
