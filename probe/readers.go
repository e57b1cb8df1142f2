package probe

import (
	"math"
	"slices"
	"time"
)

// A reader is a request that is unanswered, or was until a moment ago. The
// probe keeps it because a call starts after the request that causes it: on a
// real target, a whole burst is scheduled before its herd opens.
type reader struct {
	at, end time.Duration
	back    uint32 // how many tickets ago an earlier reader of its key came, or 0
	holds   uint8  // herds that have yet to settle it; at most maxHerdsOnKey
	outcome Outcome

	blocked, called bool
	guest           bool // it is another stream's
}

// previous returns the link to an earlier reader of the key, given the link to
// r. A link is a ticket plus 1, or 0 for none.
func (r *reader) previous(own uint64) uint64 {
	if r.back == 0 {
		return 0
	}
	return own - uint64(r.back)
}

func (r *reader) setPrevious(own, previous uint64) {
	r.back = 0
	// A reader too far back for the field was dropped long ago.
	if previous > 0 && own-previous <= math.MaxUint32 {
		r.back = uint32(own - previous)
	}
}

func (p *Probe) addReader(k *key, r *Request, guest bool) (ticket uint64) {
	added, ticket := p.readers.Extend()
	added.at, added.end, added.outcome, added.guest = r.At, r.End, r.Outcome, guest
	added.setPrevious(ticket+1, k.latest)
	if p.config.SeesBlocking {
		added.blocked, added.called = r.Blocked, r.Called
	}
	k.latest = ticket + 1
	return ticket
}

func (p *Probe) dropReaders() {
	for p.readers.Len() > 0 {
		if r := p.readers.Front(); r.holds > 0 || r.end >= p.now-p.memory {
			return
		}
		p.readers.Drop()
	}
}

// earlyReaders returns the key's readers that were scheduled after a time and
// may have caused the call that starts now, oldest first. They are those from
// the oldest unanswered one on; or, as a background refresh leaves nobody
// waiting, those of the latest instant. The result lasts until the next use.
func (p *Probe) earlyReaders(k *key, after, slack time.Duration) []uint64 {
	found, keep := p.early[:0], 0
	for link := k.latest; link > 0 && p.readers.Holds(link-1); {
		ticket := link - 1
		r := p.readers.At(ticket)
		if r.at <= after {
			break
		}
		link = r.previous(link)
		switch {
		case r.end >= p.now-slack:
			found = append(found, ticket)
			if r.end > p.now || r.at == p.readers.At(found[0]).at {
				keep = len(found)
			}
		// Any other is unlinked, so that no later walk pays for it.
		case len(found) == 0:
			k.latest = link
		default:
			newer := found[len(found)-1]
			p.readers.At(newer).setPrevious(newer+1, link)
		}
	}
	// A burst counts whole, although the first of it may be answered already.
	for keep < len(found) && p.readers.At(found[keep]).at == p.readers.At(found[keep-1]).at {
		keep++
	}
	p.early = found
	slices.Reverse(found[:keep])
	return found[:keep]
}

// busiestStart returns the time from which the most of the readers fall within
// T, or now if there are none.
func (p *Probe) busiestStart(tickets []uint64, t time.Duration) time.Duration {
	start, most, past := p.now, 0, 0
	for i, ticket := range tickets {
		from := p.readers.At(ticket).at
		for past < len(tickets) && p.readers.At(tickets[past]).at < from+t {
			past++
		}
		if past-i > most {
			start, most = from, past-i
		}
	}
	return start
}

// settle decides, for each of the herd's readers that ended before a time,
// whether it was blocked. It has to wait until then, because a call that starts
// later may end sooner and bring the fill forward.
func (p *Probe) settle(h *herd, before time.Duration) {
	for h.waiting.NextAt() < before {
		_, ticket := h.waiting.Pop()
		r := p.readers.At(ticket)
		r.holds--
		if r.outcome == Dropped || r.at > h.gapEnd() || !p.wasBlocked(h, r) {
			continue
		}
		wait := r.end - r.at
		if !r.blocked && !r.guest {
			r.blocked = true
			p.countBlocked(r.at, r.end, r.outcome)
		}
		h.blocked++
		h.longestWait = max(h.longestWait, wait)
		if r.called {
			h.callers++
		}
		if wait > h.pace.stallLimit {
			h.seemStalled++
			if p.config.Pauses.discount(r.at, r.end) > h.pace.stallLimit {
				h.stalled++
			}
		}
		if 2*wait > h.gapEnd()-h.start {
			h.heldLong++
		}
		if r.at <= h.start {
			h.awaited = true
			if h.served == 0 && r.outcome == OK {
				h.served = r.end
			}
		}
	}
}

// stragglerSearch bounds how many readers back the cause of a call is sought.
const stragglerSearch = 64

// blockStraggler takes a call that joined a herd after its fill. The reader who
// made it may have come after the fill too, and is no hit if it waited for the call.
func (p *Probe) blockStraggler(h *herd, c Call) {
	link := h.key.latest
	for range stragglerSearch {
		if link == 0 || !p.readers.Holds(link-1) {
			return
		}
		r := p.readers.At(link - 1)
		if r.at < h.fill {
			return
		}
		if !r.blocked && !r.guest && r.outcome != Dropped && 2*r.end > c.Start+c.End {
			r.blocked = true
			p.countBlocked(r.at, r.end, r.outcome)
			return
		}
		link = r.previous(link)
	}
}

func (p *Probe) wasBlocked(h *herd, r *reader) bool {
	if p.config.SeesBlocking {
		return r.blocked
	}
	if r.end >= h.fill {
		return true
	}
	// It may have given up before the fill, or a sensor may have noted the
	// fill just after the answer reached us.
	return r.end-r.at > 2*h.slack && (r.outcome != OK || r.end+h.slack >= h.fill)
}
