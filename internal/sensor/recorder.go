// Package sensor sees what reaches a real origin.
//
// A sensor describes each call as a Subject and logs it in a Recorder; Watch
// is the one for HTTP. Afterwards, Reading.Match ties the calls to the
// scheduled keys, in the same way for every protocol.
package sensor

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A Call is one call to the origin. Its times count from Reading.Epoch.
type Call struct {
	Start, End time.Duration
	Subject    int // index into Reading.Subjects
	Failed     bool
	// Unfinished means that the call was still in flight. Its End is the time
	// of the reading.
	Unfinished bool
}

// A Reading is what a recorder has seen so far. Its subjects hold values that
// may be secret: only their labels may be shown or saved.
type Reading struct {
	Epoch    time.Time
	Subjects []Subject
	Calls    []Call // in start order
}

// A Ticket stands for a call in flight.
type Ticket int

// A Recorder is a log of calls. It is safe for concurrent use.
type Recorder struct {
	epoch time.Time

	mu       sync.Mutex
	numbers  map[digest]int // into subjects
	subjects []Subject
	calls    []Call
	inFlight int
	lastEnd  time.Duration
}

// NewRecorder returns an empty log.
func NewRecorder() *Recorder {
	return &Recorder{epoch: time.Now(), numbers: map[digest]int{}}
}

// Begin logs that a call starts now.
func (r *Recorder) Begin(s Subject) Ticket {
	id := s.digest()
	r.mu.Lock()
	defer r.mu.Unlock()
	number, seen := r.numbers[id]
	if !seen {
		number = len(r.subjects)
		r.numbers[id] = number
		r.subjects = append(r.subjects, s.bounded())
	}
	// Reading the clock under the lock keeps the log in start order.
	r.calls = append(r.calls, Call{Start: time.Since(r.epoch), Subject: number, Unfinished: true})
	r.inFlight++
	return Ticket(len(r.calls) - 1)
}

// End logs that a call ends now. Only the first End of a ticket counts.
func (r *Recorder) End(t Ticket, failed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if call := &r.calls[t]; call.Unfinished {
		r.lastEnd = time.Since(r.epoch)
		call.End, call.Failed, call.Unfinished = r.lastEnd, failed, false
		r.inFlight--
	}
}

// Count is the number of calls begun.
func (r *Recorder) Count() int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return int64(len(r.calls))
}

// WaitIdle waits until no call has been in flight for quiet, or ctx ends. The
// quiet time counts from now at the earliest, since a call may be on its way.
func (r *Recorder) WaitIdle(ctx context.Context, quiet time.Duration) error {
	const poll = 5 * time.Millisecond
	asked := time.Since(r.epoch)
	for {
		r.mu.Lock()
		idle := r.inFlight == 0 && time.Since(r.epoch)-max(asked, r.lastEnd) >= quiet
		r.mu.Unlock()
		if idle {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(poll):
		}
	}
}

// Reading copies the log. Recording goes on.
func (r *Recorder) Reading() Reading {
	r.mu.Lock()
	reading := Reading{Epoch: r.epoch, Subjects: slices.Clone(r.subjects), Calls: slices.Clone(r.calls)}
	now := time.Since(r.epoch)
	r.mu.Unlock()
	for i := range reading.Calls {
		if call := &reading.Calls[i]; call.Unfinished {
			call.End = now
		}
	}
	return reading
}
