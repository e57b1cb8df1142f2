package httpload

import (
	"time"

	"github.com/stampede/stampede/internal/queue"
)

const (
	// A server that closes a link idle for less than shortIdle is short of
	// connections: keep-alive timeouts are longer.
	shortIdle = time.Second
	// One that closes within justReplied of a reply keeps no link alive.
	justReplied = 5 * time.Millisecond
	// After either that shortage or a failed dial, spares are held back for a
	// pause that doubles each time it proves too short.
	firstPause, longestPause = 500 * time.Millisecond, 30 * time.Second
)

type slotState uint8

const (
	idle slotState = iota
	busy
	gone
)

// A slot is the pacer's view of a link.
type slot struct {
	link      link
	state     slotState
	used      bool
	attempt   attempt // while busy
	idleSince time.Time
}

// The pool keeps links open ahead of need. The pacer's lock guards it.
type pool struct {
	driver driver
	limit  int // descriptors
	// parallel is the most dials at once for spares: enough to cover the round
	// trip, and too few to crowd out the pacer or flood a listen queue.
	parallel int
	wanted   int

	open map[*slot]struct{}
	// idle links are used in turn. That spreads load over the target's
	// addresses, and keeps each link from its keep-alive timeout.
	idle          queue.FIFO[*slot]
	busy, dialing int
	everOpened    int64

	// Until heldUntil, no spare is opened beyond ceiling. Replacing what a
	// full server closes would only make it close another.
	ceiling   int
	heldUntil time.Time
	pause     time.Duration
}

func newPool(connectTime time.Duration, limit int) pool {
	parallel := min(max(int(connectTime/(500*time.Microsecond)), 4), 256)
	return pool{limit: limit, parallel: parallel, open: map[*slot]struct{}{}}
}

// dial returns false if there is no descriptor to dial with.
func (p *pool) dial() bool {
	if len(p.open)+p.dialing >= p.limit {
		return false
	}
	p.dialing++
	p.driver.dial()
	return true
}

// replenish sees that every waiter has a dial under way, then opens spares.
func (p *pool) replenish(waiting int, clock func() time.Time) {
	for p.dialing < waiting {
		if !p.dial() {
			return
		}
	}
	for p.idle.Len() > 0 && (*p.idle.Front()).state == gone {
		p.idle.Pop()
	}
	wanted := p.wanted
	if clock().Before(p.heldUntil) {
		wanted = min(wanted, p.ceiling)
	}
	for len(p.open)+p.dialing < wanted && p.dialing < waiting+p.parallel {
		if !p.dial() {
			return
		}
	}
}

func (p *pool) add(l link) *slot {
	s := &slot{link: l}
	p.open[s] = struct{}{}
	p.dialing--
	p.everOpened++
	return s
}

func (p *pool) dialFailed(now time.Time) {
	p.dialing--
	p.holdBack(now)
}

func (p *pool) putIdle(s *slot, now time.Time) {
	s.idleSince = now
	p.idle.Push(s)
}

func (p *pool) takeIdle() *slot {
	for p.idle.Len() > 0 {
		if s := p.idle.Pop(); s.state == idle {
			return s
		}
	}
	return nil
}

func (p *pool) occupy(s *slot, a attempt) {
	s.state, s.used, s.attempt = busy, true, a
	p.busy++
}

func (p *pool) vacate(s *slot) {
	s.state = idle
	p.busy--
}

func (p *pool) discard(s *slot) {
	if s.state == gone {
		return
	}
	if s.state == busy {
		p.busy--
	}
	s.state = gone
	delete(p.open, s)
	s.link.close()
}

// lostIdle discards an idle link that the server closed.
func (p *pool) lostIdle(s *slot, now time.Time) {
	p.discard(s)
	if rested := now.Sub(s.idleSince); rested < shortIdle && (!s.used || rested > justReplied) {
		p.holdBack(now)
	}
}

func (p *pool) holdBack(now time.Time) {
	p.ceiling = len(p.open)
	if now.Before(p.heldUntil) {
		return
	}
	if now.Sub(p.heldUntil) > 2*shortIdle {
		p.pause = 0
	}
	p.pause = min(max(2*p.pause, firstPause), longestPause)
	p.heldUntil = now.Add(p.pause)
}
