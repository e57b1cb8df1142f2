package stack

import (
	"context"
	"errors"
	"time"

	"github.com/stampede/stampede/internal/queue"
)

// A Task is one thread of control: a coroutine in virtual time, or a goroutine
// in real time. It is all that the stack knows of either.
type Task interface {
	// Now is the time since the start of the run.
	Now() time.Duration
	// Park blocks the task until Wake or the given time, which may be
	// queue.Never. It may also return sooner, so callers loop on a condition.
	// A Wake that came since the task last checked that condition is not lost.
	// Once the run has stopped, Park fails with ErrStopped.
	Park(until time.Duration) error
	// Wake ends the task's Park. It is the one method that other tasks may
	// call, and it never blocks.
	Wake()
	// Go starts another task.
	Go(run func(Task))
}

// ErrStopped is the error of a task that was waiting when the run stopped.
var ErrStopped = errors.New("the run has stopped")

func sleepUntil(t Task, at time.Duration) error {
	for t.Now() < at {
		if err := t.Park(at); err != nil {
			return err
		}
	}
	return nil
}

// deadline is the end of a span that starts now. A zero span has no end.
func deadline(t Task, span time.Duration) time.Duration {
	if span == 0 {
		return queue.Never
	}
	return t.Now() + span
}

// RealTask returns the calling goroutine as a task in real time, for a run that
// began at start. It stops, with the tasks that it starts, when ctx is done.
func RealTask(ctx context.Context, start time.Time) Task {
	return &realTask{stopped: ctx.Done(), start: start, woken: make(chan struct{}, 1)}
}

type realTask struct {
	stopped <-chan struct{}
	start   time.Time
	woken   chan struct{} // holds a Wake that came before its Park
}

func (t *realTask) Now() time.Duration { return time.Since(t.start) }

func (t *realTask) Park(until time.Duration) error {
	timer := time.NewTimer(until - max(0, t.Now()))
	defer timer.Stop()
	select {
	case <-t.stopped:
		return ErrStopped
	case <-t.woken:
	case <-timer.C:
	}
	return nil
}

func (t *realTask) Wake() {
	select {
	case t.woken <- struct{}{}:
	default:
	}
}

func (t *realTask) Go(run func(Task)) {
	go run(&realTask{stopped: t.stopped, start: t.start, woken: make(chan struct{}, 1)})
}
