package stack

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/internal/queue"
	"github.com/stampede/stampede/internal/strategy"
)

// A semaphore hands out a fixed number of places, first come first served.
// A nil one has no limit.
type semaphore struct {
	mu      sync.Mutex
	free    int         // guarded by mu; 0 while anyone is waiting
	waiting line[claim] // guarded by mu
}

type claim struct {
	task    Task
	granted atomic.Bool // set under the semaphore's mu
}

func newSemaphore(places int) *semaphore {
	if places == 0 {
		return nil
	}
	return &semaphore{free: places}
}

// acquire waits for a place. If it fails, the task holds none.
func (s *semaphore) acquire(t Task) error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	if s.free > 0 {
		s.free--
		s.mu.Unlock()
		return nil
	}
	inLine := &place[claim]{holder: claim{task: t}}
	c := &inLine.holder
	s.waiting.join(inLine)
	s.mu.Unlock()

	for !c.granted.Load() {
		if err := t.Park(queue.Never); err != nil {
			s.mu.Lock()
			s.waiting.leave(inLine)
			s.mu.Unlock()
			if c.granted.Load() {
				s.release()
			}
			return err
		}
	}
	return nil
}

func (s *semaphore) release() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.waiting.first
	if next == nil {
		s.free++
		return
	}
	s.waiting.leave(next)
	next.holder.granted.Store(true)
	next.holder.task.Wake()
}

// signal implements strategy.Signal.
type signal struct {
	mu      sync.Mutex
	fired   atomic.Bool // set under mu
	waiting line[Task]  // guarded by mu
}

func (s *signal) Fire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fired.Store(true)
	for p := s.waiting.first; p != nil; p = p.behind {
		p.holder.Wake()
	}
}

func (s *signal) wait(inLine *place[Task], t Task, until time.Duration) error {
	inLine.holder = t
	s.mu.Lock()
	s.waiting.join(inLine)
	s.mu.Unlock()
	// Those who give up must leave, or a hung call would collect them all.
	defer func() {
		s.mu.Lock()
		s.waiting.leave(inLine)
		s.mu.Unlock()
	}()

	for !s.fired.Load() {
		if t.Now() >= until {
			return strategy.ErrWaitTimeout
		}
		if err := t.Park(until); err != nil {
			return err
		}
	}
	return nil
}
