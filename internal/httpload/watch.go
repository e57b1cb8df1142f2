package httpload

import (
	"time"

	"github.com/stampede/stampede/internal/queue"
	"github.com/stampede/stampede/probe"
)

// AllStreams is the Stream of a Watch on every request.
const AllStreams = -1

const (
	// A Watch sees the requests of the last recentSpan, by scheduled time. Going
	// by the time of their ends would let stragglers outweigh a healthy burst.
	recentSpan = 500 * time.Millisecond
	cohortSpan = 50 * time.Millisecond
	// leastSilence is how many cohorts in a row must go unanswered to show a hang.
	leastSilence = 2
)

// A Watch follows the share of recent requests that went badly, while the run
// goes on. It does not wait for a request to end, since a hung one never may.
type Watch struct {
	Stream int
	// A request is bad if it takes longer than Patience or, with Failures, fails.
	Patience time.Duration
	Failures bool
	// Least is how many requests the window reaches back for, at a low rate.
	Least int64
	// See gets each new window. It runs under the pacer's lock, so it must be quick.
	// It returns true if it has stopped the run.
	See func(Window) (stopped bool)
}

// A Window is the latest requests whose fate is known.
type Window struct {
	Requests, Bad int64
	Failed        int64 // those of the bad that failed in time
	// Silent means that these are all the requests since the last reply, which
	// stand for a full window however few they are.
	Silent bool
}

// Share is the part of the window that is bad, counting least requests or more.
func (w Window) Share(least int64) float64 {
	if w.Silent {
		return 1
	}
	return float64(w.Bad) / float64(max(w.Requests, least))
}

// A cohort is the requests scheduled within one cohortSpan.
type cohort struct {
	from                   time.Duration
	requests, good, failed int64
}

// A watcher keeps the books of a Watch. The pacer's lock guards it.
type watcher struct {
	Watch
	// pending has a cohort for every span, so that its ticket is its time.
	pending queue.FIFO[cohort]
	end     uint64
	recent  queue.FIFO[cohort] // only those with requests
	window  Window
	tripped bool
	// silence is the latest requests that are overdue, with no reply among them.
	silence       Window
	silentCohorts int
	lastReply     time.Duration
}

func (w *watcher) covers(r *probe.Request) bool {
	return w.Stream == AllStreams || w.Stream == int(r.Stream)
}

// cohortOf is nil for a request that is not watched, or has been judged.
func (w *watcher) cohortOf(r *probe.Request) *cohort {
	if !w.covers(r) {
		return nil
	}
	ticket := uint64(r.At / cohortSpan)
	for w.end <= ticket {
		w.end = w.pending.Push(cohort{from: time.Duration(w.end) * cohortSpan}) + 1
	}
	if !w.pending.Holds(ticket) {
		return nil
	}
	return w.pending.At(ticket)
}

func (w *watcher) arrived(r *probe.Request) {
	if c := w.cohortOf(r); c != nil {
		c.requests++
	}
}

func (w *watcher) ended(r *probe.Request) {
	if w.covers(r) && r.Outcome == probe.OK {
		w.lastReply = max(w.lastReply, r.End)
	}
	switch c := w.cohortOf(r); {
	case c == nil:
	case r.Outcome == probe.Dropped:
		c.requests--
	case r.End-r.At > w.Patience:
	case r.Outcome != probe.OK && w.Failures:
		c.failed++
	default:
		c.good++
	}
}

// judge takes in each cohort whose requests have all ended or are overdue. Every
// request due before arrivedUntil has arrived.
func (w *watcher) judge(now, arrivedUntil time.Duration) {
	for w.pending.Len() > 0 {
		c := *w.pending.Front()
		until := c.from + cohortSpan
		if until > arrivedUntil || c.good+c.failed < c.requests && now < until+w.Patience {
			return
		}
		if w.pending.Pop(); c.requests == 0 {
			continue
		}
		w.recent.Push(c)
		w.window.add(c, 1)
		for old := w.recent.Front(); old.from <= c.from-recentSpan && w.window.Requests-old.requests >= w.Least; old = w.recent.Front() {
			w.window.add(w.recent.Pop(), -1)
		}
		w.tripped = w.tripped || w.See(w.window) || w.fellSilent(c) && w.See(w.silence)
	}
}

// fellSilent takes in a judged cohort, and reports a hang that traffic is too thin
// to fill a window with.
func (w *watcher) fellSilent(c cohort) bool {
	if c.good+c.failed > 0 || w.lastReply >= c.from+cohortSpan {
		w.silence, w.silentCohorts = Window{}, 0
		return false
	}
	w.silence.add(c, 1)
	w.silence.Silent, w.silentCohorts = true, w.silentCohorts+1
	thin := w.recent.Front().from <= c.from-recentSpan
	return w.Failures && thin && w.silentCohorts >= leastSilence
}

func (w *Window) add(c cohort, sign int64) {
	w.Requests += sign * c.requests
	w.Bad += sign * (c.requests - c.good)
	w.Failed += sign * c.failed
}

// overdue reports whether an unended request is among the errors that stopped the
// run. Dropping it would put the target's hang down to the generator.
func (l *ledger) overdue(r *probe.Request, now time.Duration) bool {
	for i := range l.watchers {
		if w := &l.watchers[i]; w.tripped && w.Failures && w.covers(r) && now-r.At > w.Patience {
			return true
		}
	}
	return false
}

func (p *pacer) judgeWatches(now time.Duration) {
	arrivedUntil := queue.Never
	if p.more {
		arrivedUntil = p.next.At
	}
	for i := range p.ledger.watchers {
		p.ledger.watchers[i].judge(now, arrivedUntil)
	}
}
