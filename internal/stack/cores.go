package stack

import (
	"math"
	"sync"
	"time"

	"github.com/stampede/stampede/internal/queue"
)

// cores shares processors equally among the calls that are running.
//
// All of them advance at one speed, so a single clock tells how much service
// each has had. A job is done at a reading of that clock which is known when it
// starts. Only the job due first needs a timer, and a start or an end costs
// O(log n) however many others it slows down.
type cores struct {
	count int

	mu      sync.Mutex // guards the rest, and the jobs' fields
	running int
	service float64           // nanoseconds of processor time that a job present throughout would have had
	asOf    time.Duration     // when service was last brought up to date
	jobs    queue.Timed[*job] // by the service at which each is done; the first has never left
}

type job struct {
	task   Task
	doneAt time.Duration // on the service clock
	left   bool
}

// run returns when the task has had the given processor time.
func (c *cores) run(t Task, work time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.advance(t.Now())
	j := &job{task: t, doneAt: time.Duration(c.service) + work}
	c.jobs.Push(j.doneAt, j)
	c.running++
	defer c.leave(j)

	for {
		remaining := float64(j.doneAt) - c.service
		if remaining < 1 {
			return nil
		}
		// If others start meanwhile this is too early, and the loop goes round.
		until := queue.Never
		if c.jobs.Peek() == j {
			until = c.asOf + time.Duration(math.Ceil(min(remaining/c.speed(), longestCall)))
		}
		c.mu.Unlock()
		err := t.Park(until)
		c.mu.Lock()
		c.advance(t.Now())
		if err != nil {
			return err
		}
	}
}

// leave speeds the other jobs up, so the first of them must set its timer anew.
func (c *cores) leave(j *job) {
	j.left = true
	c.running--
	for c.jobs.Len() > 0 && c.jobs.Peek().left {
		c.jobs.Pop()
	}
	if c.running == 0 {
		c.service = 0 // keeps the float exact over a long run
		return
	}
	c.jobs.Peek().task.Wake()
}

func (c *cores) speed() float64 { return min(1, float64(c.count)/float64(c.running)) }

func (c *cores) advance(now time.Duration) {
	if c.running > 0 {
		// The conversion forbids a fused multiply-add, which would round
		// differently from one processor to another.
		c.service += float64(float64(now-c.asOf) * c.speed())
	}
	c.asOf = now
}
