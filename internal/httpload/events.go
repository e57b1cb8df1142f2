package httpload

import (
	"time"

	"github.com/stampede/stampede/internal/http1"
	"github.com/stampede/stampede/probe"
)

func (p *pacer) opened(l link) *slot {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.pool.add(l)
	if p.stopped {
		p.pool.discard(s)
		return s
	}
	if now := p.clock(); !p.offer(s, now) {
		// Dialling again would spin against a server that hangs up on everyone.
		a, e := p.firstWaiter()
		p.fail(a, e, now.Sub(p.start), failure{outcome: probe.Failed, cause: causeOf(http1.ErrNoReply)})
	}
	p.replenish()
	return s
}

// offer gives a free link to the longest waiter, or else to the pool. It
// returns false if there is a waiter, and the link proves closed.
func (p *pacer) offer(s *slot, now time.Time) bool {
	a, e := p.firstWaiter()
	for ; e != nil && e.deadline <= now.Sub(p.start); a, e = p.firstWaiter() {
		p.timeOut(a, e)
	}
	if e == nil {
		p.pool.putIdle(s, now)
	} else if !p.send(s, a, e) {
		p.pool.discard(s)
		return false
	}
	return true
}

func (p *pacer) dialFailed(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.clock()
	p.pool.dialFailed(now)
	// A waiter keeps its own deadline, and any dial under way will serve it.
	if a, e := p.firstWaiter(); p.waiting > p.pool.dialing && !isTimeout(err) {
		if what := shortageOf(err); what != "" {
			p.release(e)
			p.ledger.lack(e, now.Sub(p.start), what)
		} else {
			p.fail(a, e, now.Sub(p.start), failure{outcome: probe.Failed, cause: causeOf(err)})
		}
	}
	p.replenish()
}

func (p *pacer) replied(s *slot, at time.Time, reply http1.Reply, reusable bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.state != busy {
		return
	}
	a, end := s.attempt, at.Sub(p.start)
	e := p.ledger.current(a)
	if end > e.deadline {
		p.timeOut(a, e)
		p.replenish()
		return
	}
	e.slot, e.record.CacheStatus = nil, uint8(reply.Label)
	p.pool.vacate(s)
	p.ledger.statuses[reply.Status]++
	if reply.Finding == http1.Redirect {
		p.ledger.redirects++
	}
	if reply.OK() {
		p.ledger.end(e, end, probe.OK)
	} else {
		p.fail(a, e, end, failure{outcome: probe.Failed, status: reply.Status, finding: reply.Finding})
	}
	if !reusable || !p.offer(s, at) {
		p.pool.discard(s)
		p.replenish()
	}
}

func (p *pacer) broken(s *slot, at time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch s.state {
	case gone:
		return
	case idle:
		p.pool.lostIdle(s, at)
	case busy:
		if e, end := p.ledger.current(s.attempt), at.Sub(p.start); end > e.deadline {
			p.timeOut(s.attempt, e)
		} else {
			p.fail(s.attempt, e, end, failure{outcome: probe.Failed, cause: causeOf(err)})
		}
	}
	p.replenish()
}

// A departure is when a link began to write the request that it had been given.
type departure struct {
	slot *slot
	at   time.Time
}

func (p *pacer) departed(all []departure) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range all {
		if d.slot.state == busy && d.slot.attempt.retry == 0 {
			e := p.ledger.current(d.slot.attempt)
			lag := min(d.at.Sub(p.start), e.deadline) - e.record.At
			e.record.Late += max(lag-e.record.Lag, 0)
			e.record.Lag = lag
		}
	}
}

// closedUnused is the end of a link before it wrote any of the request that it
// may have been given. That request goes on another.
func (p *pacer) closedUnused(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s.state == gone {
		return
	}
	now, a, given := p.clock(), s.attempt, s.state == busy
	if given && s.idleSince.IsZero() {
		p.pool.discard(s)
	} else {
		p.pool.lostIdle(s, now)
	}
	if given {
		e := p.ledger.current(a)
		if p.release(e); a.retry == 0 {
			e.record.Sent, e.record.Lag = false, 0
			p.ledger.sent.Add(-1)
		}
		if s.used || !s.idleSince.IsZero() {
			p.try(a, e.deadline-p.cfg.Timeout, now.Sub(p.start))
		} else { // as in opened
			p.fail(a, e, now.Sub(p.start), failure{outcome: probe.Failed, cause: causeOf(http1.ErrNoReply)})
		}
	}
	p.replenish()
}
