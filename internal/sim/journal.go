package sim

import (
	"time"

	"github.com/stampede/stampede/internal/queue"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/traffic"
)

// A journal holds records until they, and all that began before them, are
// complete, because a sink wants them in the order of their starts. It
// implements stack.Recorder.
type journal struct {
	sink          probe.Sink
	order         queue.FIFO[kind] // which queue each record is in, oldest first
	requests      queue.FIFO[draft[probe.Request]]
	calls         queue.FIFO[draft[probe.Call]]
	invalidations queue.FIFO[probe.Invalidation]
	callCount     int64
	closed        bool // what tasks do while they unwind is not part of the run
}

type kind uint8

const (
	requestKind kind = iota
	callKind
	invalidationKind
)

type draft[T any] struct {
	record   T
	complete bool
}

func (j *journal) requestStarted(a traffic.Arrival) (ticket uint64) {
	j.order.Push(requestKind)
	d, ticket := j.requests.Extend()
	d.record.At, d.record.Key, d.record.Stream, d.record.Sent = a.At, a.Key, int32(a.Stream), true
	return ticket
}

// request points to an incomplete request, until the next one starts.
func (j *journal) request(ticket uint64) *probe.Request { return &j.requests.At(ticket).record }

func (j *journal) requestEnded(ticket uint64, end time.Duration, outcome probe.Outcome) {
	d := j.requests.At(ticket)
	d.record.End, d.record.Outcome, d.complete = end, outcome, true
	j.flush()
}

func (j *journal) CallStarted(c probe.Call) (ticket uint64) {
	if j.closed {
		return 0
	}
	j.callCount++
	j.order.Push(callKind)
	return j.calls.Push(draft[probe.Call]{record: c})
}

func (j *journal) CallEnded(ticket uint64, end time.Duration, failed bool) {
	if j.closed {
		return
	}
	d := j.calls.At(ticket)
	d.record.End, d.record.Failed, d.complete = end, failed, true
	j.flush()
}

func (j *journal) Invalidate(i probe.Invalidation) {
	j.order.Push(invalidationKind)
	j.invalidations.Push(i)
	j.flush()
}

// flush passes on records up to the first that is incomplete.
func (j *journal) flush() {
	for j.order.Len() > 0 {
		switch *j.order.Front() {
		case requestKind:
			if !j.requests.Front().complete {
				return
			}
			j.sink.Request(j.requests.Front().record)
			j.requests.Drop()
		case callKind:
			if !j.calls.Front().complete {
				return
			}
			j.sink.Call(j.calls.Front().record)
			j.calls.Drop()
		case invalidationKind:
			j.sink.Invalidate(j.invalidations.Pop())
		}
		j.order.Drop()
	}
}

// close ends what is still under way: requests as dropped, and calls as failed,
// since they never gave a value.
func (j *journal) close(now time.Duration) {
	j.closed = true
	for j.order.Len() > 0 {
		if *j.order.Front() == requestKind {
			d := j.requests.Front()
			d.record.End, d.record.Outcome, d.complete = now, probe.Dropped, true
		} else {
			d := j.calls.Front()
			d.record.End, d.record.Failed, d.complete = now, true, true
		}
		j.flush()
	}
}
