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
	requests      queue.Backlog[request]
	calls         queue.FIFO[call]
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

// A request is a probe.Request in the making. It is packed, as far as the limits
// on a scenario allow, since one that hangs holds back all that come in the
// length of its timeout.
type request struct {
	at, end         time.Duration
	key             int32
	stream, retries uint8
	outcome         probe.Outcome
	marks           marks
}

type marks uint8

const (
	blockedMark marks = 1 << iota
	calledMark
	completeMark
)

type call struct {
	record   probe.Call
	complete bool
}

func (j *journal) requestStarted(a traffic.Arrival) (ticket uint64) {
	j.order.Push(requestKind)
	r, ticket := j.requests.Extend()
	r.at, r.key, r.stream = a.At, int32(a.Key), uint8(a.Stream)
	return ticket
}

// request points to an incomplete request.
func (j *journal) request(ticket uint64) *request { return j.requests.At(ticket) }

func (j *journal) requestEnded(r *request, end time.Duration, outcome probe.Outcome) {
	r.end, r.outcome, r.marks = end, outcome, r.marks|completeMark
	j.flush()
}

func (j *journal) CallStarted(c probe.Call) (ticket uint64) {
	if j.closed {
		return 0
	}
	j.callCount++
	j.order.Push(callKind)
	return j.calls.Push(call{record: c})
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
			r := j.requests.Front()
			if r.marks&completeMark == 0 {
				return
			}
			j.sink.Request(probe.Request{
				At: r.at, End: r.end, Key: int(r.key), Stream: int32(r.stream), Retries: uint16(r.retries),
				Outcome: r.outcome, Sent: true, Blocked: r.marks&blockedMark != 0, Called: r.marks&calledMark != 0,
			})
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
			r := j.requests.Front()
			r.end, r.outcome, r.marks = now, probe.Dropped, r.marks|completeMark
		} else {
			d := j.calls.Front()
			d.record.End, d.record.Failed, d.complete = now, true, true
		}
		j.flush()
	}
}
