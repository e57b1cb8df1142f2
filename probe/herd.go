package probe

import (
	"math"
	"time"

	"github.com/stampede/stampede/internal/queue"
)

// maxHerdsOnKey bounds the work that one arrival costs. A key has this many
// herds at once only when each request makes a call unlike any other.
const maxHerdsOnKey = 64

// A herd is a Herd that is still being counted.
type herd struct {
	first   Call
	subject *subject
	key     *key  // nil if its arrivals are unknown
	next    *herd // of the same key
	pace    *pace

	cold    bool
	stored  bool          // the cache was seen to serve the value that this replaces
	hitTook time.Duration // to serve it
	early   bool          // that value was far short of its TTL, and was not invalidated

	t, slack time.Duration // those of its pace, unless its calls have a T of their own

	start, lastEnd time.Duration
	fill           time.Duration // queue.Never until a call succeeds
	size, overlap  int64
	running        queue.Timed[struct{}] // its calls, by their end

	// The calls trail the requests that cause them, so arrivals are counted
	// from the first call and from its readers, and the larger count stands.
	fromCall, fromReaders window
	// allKeys counts arrivals over T when key is nil: minus the run's count at
	// the start, until counted adds that at the end.
	allKeys int64
	counted bool

	readers int64               // arrivals that it may have blocked
	waiting queue.Timed[uint64] // their tickets, by their end, until settled

	blocked, callers, stalled int64
	seemStalled               int64 // with the generator's pauses left in
	longestWait               time.Duration
	heldLong                  int64         // blocked for over half of the gap
	awaited                   bool          // a reader waited from before its first call until the fill
	served                    time.Duration // the first good answer to such a reader, or 0
}

// A window counts a key's arrivals over T and over the gap, from one time.
type window struct {
	from          time.Duration
	inT, inGap    int64
	afterLastCall int64 // in the gap too, if another call joins an unfilled herd
}

func (h *herd) gapEnd() time.Duration { return min(h.fill, h.lastEnd) }

func (w *window) count(at time.Duration, h *herd, t time.Duration) {
	since := at - w.from
	if since < 0 {
		return
	}
	if since < t {
		w.inT++
	}
	if since < h.gapEnd()-h.start {
		w.inGap++
	} else if h.fill == queue.Never {
		w.afterLastCall++
	}
}

func (w *window) extendGap() { w.inGap, w.afterLastCall = w.inGap+w.afterLastCall, 0 }

// joins reports whether the call is spent on the same refill as the herd's.
func (p *Probe) joins(h *herd, c Call) bool {
	switch {
	case c.Start > h.lastEnd+h.slack:
		return false
	case c.Start <= h.fill:
		return true
	case c.Start <= h.fill+h.slack && c.Start < h.lastEnd:
		return true // it missed while the value was being written
	case h.size >= h.readers:
		return false
	}
	// Behind a lock with no second look, calls come one after another. This is
	// one of those if a reader is still waiting whom no earlier call explains.
	until := min(c.Start+h.slack, c.End)
	p.settle(h, until)
	h.endCalls(until - 1)
	return h.waiting.Len() > h.running.Len()
}

func (h *herd) endCalls(by time.Duration) {
	for h.running.NextAt() <= by {
		h.running.Pop()
	}
}

func (p *Probe) openHerd(s *subject, c Call) *herd {
	h := p.blankHerd()
	h.first, h.subject, h.pace = c, s, p.paceOfCall(c)
	h.t, h.slack = h.pace.t, h.pace.slack
	if c.T > 0 {
		h.t, h.slack = c.T, max(leastSlack, c.T/10)+p.config.Lag
	}
	h.start, h.lastEnd, h.fill = c.Start, c.End, queue.Never
	if !c.Failed {
		h.fill = c.End
	}
	isNew := !s.called
	if isNew {
		s.called, s.fill, s.gapEnd, s.served = true, longAgo, longAgo, longAgo
	}
	if c.Match != Unmatched && p.config.Real {
		h.hitTook, h.stored = p.hits.at(c.Key).between(max(s.fill, s.served)+h.slack, c.Start-h.slack)
	}
	hadValue := s.fill != longAgo || p.config.Preloaded || h.stored
	h.cold = c.Cold || !hadValue || p.removals.since(s.fill, c)

	if c.Match != Unmatched {
		k := p.keys.at(c.Key)
		p.anyOnKeys = true
		h.early = c.Start < s.fill+h.pace.ttl/leakIdealFactor && !p.invalidations.since(s.fill, c)
		p.ideal.refill(k, s, h.pace, isNew, h.cold, c.Start)
		p.listen(h, k)
	}
	s.repeated = !isNew
	if h.key == nil {
		h.allKeys = -p.requests.Scheduled
		if p.latest.at >= c.Start-h.slack {
			h.allKeys = -p.latest.before
		}
	}
	p.closing.Push(h.start+h.t-1, h)
	return h
}

// blankHerd reuses herds, since a run on many keys makes millions of size 1.
func (p *Probe) blankHerd() *herd {
	if len(p.spare) == 0 {
		return &herd{}
	}
	h := p.spare[len(p.spare)-1]
	p.spare = p.spare[:len(p.spare)-1]
	*h = herd{running: h.running, waiting: h.waiting}
	return h
}

// listen has the herd count the key's arrivals, those that caused it included.
func (p *Probe) listen(h *herd, k *key) {
	others := 0
	for other := k.herds; other != nil; other = other.next {
		others++
	}
	if others >= maxHerdsOnKey {
		return
	}
	h.key, h.next, k.herds = k, k.herds, h
	early := p.earlyReaders(k, h.subject.gapEnd, h.slack)
	h.fromCall.from, h.fromReaders.from = h.start, p.busiestStart(early, h.t)
	for _, ticket := range early {
		p.arrive(h, ticket)
	}
}

func (p *Probe) addCall(h *herd, c Call) {
	if h.size > 0 && h.fill == queue.Never {
		h.fromCall.extendGap()
		h.fromReaders.extendGap()
	}
	h.size++
	h.lastEnd = max(h.lastEnd, c.End)
	if !c.Failed {
		h.fill = min(h.fill, c.End)
		h.subject.fill = h.fill
	}
	h.subject.gapEnd = h.gapEnd()

	h.endCalls(c.Start)
	h.running.Push(c.End, struct{}{})
	h.overlap = max(h.overlap, int64(h.running.Len()))
}

// arrive counts a reader of the herd's key.
func (p *Probe) arrive(h *herd, ticket uint64) {
	r := p.readers.At(ticket)
	h.fromCall.count(r.at, h, h.t)
	h.fromReaders.count(r.at, h, h.t)
	if r.at < h.fill {
		h.readers++
		if r.end > r.at {
			r.holds++
			h.waiting.Push(r.end, ticket)
		}
	}
	p.settle(h, p.now)
}

// tryClosing takes the herd that is due. It is closed if T has passed and no
// call can join it any more, and otherwise put back.
func (p *Probe) tryClosing() {
	_, h := p.closing.Pop()
	if !h.counted {
		h.allKeys, h.counted = h.allKeys+p.requests.Scheduled, true
	}
	if due := h.lastEnd + h.slack; due >= p.now {
		p.closing.Push(due, h)
		return
	}
	p.settle(h, queue.Never)
	h.endCalls(queue.Never - 1)
	if h.served > 0 {
		h.subject.served = max(h.subject.served, h.served)
	}
	if h.subject.open == h {
		h.subject.open = nil
	}
	if h.key != nil {
		link := &h.key.herds
		for *link != h {
			link = &(*link).next
		}
		*link = h.next
	}
	p.record(h)
	p.spare = append(p.spare, h)
}

// lambdas returns λ×T and λ×G.
func (h *herd) lambdas(t time.Duration) (overT, overGap int64) {
	if h.key == nil {
		return h.allKeys, int64(math.Ceil(float64(h.allKeys) * float64(h.gapEnd()-h.start) / float64(t)))
	}
	return max(h.fromCall.inT, h.fromReaders.inT), max(h.fromCall.inGap, h.fromReaders.inGap)
}
