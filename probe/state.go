package probe

import (
	"math"
	"time"
)

// longAgo is before any time in a run, and far enough from the least duration
// to add to and subtract from.
const longAgo = time.Duration(math.MinInt64 / 2)

// key is what the probe knows of one scheduled key. There may be millions, so
// it is small, and its zero value is a key that nobody has asked for.
type key struct {
	latest uint64 // its newest reader's ticket plus 1, or 0
	herds  *herd  // those that still count its arrivals, linked by herd.next

	bucket int64 // see waves

	// See ideal.
	idealUntil time.Duration
	idealEpoch uint32
	idealHolds bool // idealUntil is set

	proven   bool  // it was seen to expire and refill
	subjects int32 // how many have been called for it
}

// subject is what the probe knows of one thing that the origin is asked for.
type subject struct {
	open *herd // the herd that its next call may join

	// Of its latest herd. They are set by its first call.
	fill   time.Duration // longAgo until a call succeeds
	gapEnd time.Duration
	// served is when a reader first got that herd's value. Until then, a request
	// can be answered by sharing the reply, from a cache that stores nothing.
	served time.Duration

	// Of its herds, if its key is Assumed: how many, and how many were awaited.
	herds, awaited int32

	inFlight int32
	called   bool
	repeated bool // it has had more than one herd
	extra    bool // its key had another subject first
	prompted bool // it was called as soon as readers began to wait on its cold key
	cold     bool // its calls in flight began on a cold key
}

// instant is a time at which requests arrived, and how many came before it.
type instant struct {
	at     time.Duration
	before int64
}

// hits shows whether a real cache stored a value, by finding the latest
// request that was surely answered before the next call began.
type hits struct {
	answered, pending span
}

// span is one request's life. The zero value is no request, since a real one
// takes time.
type span struct{ at, end time.Duration }

func (h *hits) add(r Request, slack time.Duration) {
	h.settle(r.At - slack)
	if h.pending == (span{}) || r.End < h.pending.end {
		h.pending = span{r.At, r.End}
	}
}

func (h *hits) settle(before time.Duration) {
	if h.pending != (span{}) && h.pending.end < before {
		h.answered, h.pending = h.pending, span{}
	}
}

// between finds a request that both came and was answered in the interval, and
// returns how long it took.
func (h *hits) between(from, until time.Duration) (took time.Duration, found bool) {
	h.settle(until)
	return h.answered.end - h.answered.at, h.answered != (span{}) && h.answered.at > from
}

// lastTimes holds when keys were last invalidated.
type lastTimes struct {
	all   time.Duration
	byKey map[int]time.Duration
}

func (l *lastTimes) add(i Invalidation) {
	if i.Key == AllKeys {
		l.all = i.At
		return
	}
	if l.byKey == nil {
		l.byKey = map[int]time.Duration{}
	}
	l.byKey[i.Key] = i.At
}

// since reports whether the call's key was invalidated at or after the time. A
// call whose key is unknown may be for any that was.
func (l *lastTimes) since(t time.Duration, c Call) bool {
	last := l.all
	if c.Match == Unmatched {
		for _, at := range l.byKey {
			last = max(last, at)
		}
	} else if at, ok := l.byKey[c.Key]; ok {
		last = max(last, at)
	}
	return last != longAgo && last >= t
}

// pages is an array that grows without moving, so pointers into it stay good.
type pages[T any] []*[pageSize]T

const pageSize = 1024

func (p *pages[T]) at(i int) *T {
	page := uint(i) / pageSize
	for page >= uint(len(*p)) {
		*p = append(*p, nil)
	}
	if (*p)[page] == nil {
		(*p)[page] = new([pageSize]T)
	}
	return &(*p)[page][uint(i)%pageSize]
}
