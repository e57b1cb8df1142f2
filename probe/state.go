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

	inFlight int32
	called   bool
	repeated bool // it has had more than one herd
	extra    bool // its key had another subject first
	awaited  bool // a request was seen to wait for it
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

// between reports whether a request both came and was answered in the interval.
func (h *hits) between(from, until time.Duration) bool {
	h.settle(until)
	return h.answered != (span{}) && h.answered.at > from
}

// removals holds when keys were last deleted.
type removals struct {
	all   time.Duration
	byKey map[int]time.Duration
}

func (r *removals) add(i Invalidation) {
	if i.Key == AllKeys {
		r.all = i.At
		return
	}
	if r.byKey == nil {
		r.byKey = map[int]time.Duration{}
	}
	r.byKey[i.Key] = i.At
}

// since reports whether the call's key was removed at or after the time. A
// call whose key is unknown may be for any that was.
func (r *removals) since(t time.Duration, c Call) bool {
	last := r.all
	if c.Match == Unmatched {
		for _, at := range r.byKey {
			last = max(last, at)
		}
	} else if at, ok := r.byKey[c.Key]; ok {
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
