package queue

import (
	"math"
	"time"
)

// Never is later than any time in a run.
const Never = time.Duration(math.MaxInt64)

// Timed yields items in time order, and those of one instant in the order
// pushed, which keeps a simulation repeatable. The zero value is empty.
type Timed[T any] struct {
	heap   []timed[T]
	pushed uint64
}

type timed[T any] struct {
	at    time.Duration
	order uint64
	item  T
}

func (a *timed[T]) before(b *timed[T]) bool {
	return a.at < b.at || a.at == b.at && a.order < b.order
}

// Len is the number of items waiting.
func (q *Timed[T]) Len() int { return len(q.heap) }

// NextAt is the time of the earliest item, or Never if there is none.
func (q *Timed[T]) NextAt() time.Duration {
	if len(q.heap) == 0 {
		return Never
	}
	return q.heap[0].at
}

// Peek returns the earliest item. The queue must not be empty.
func (q *Timed[T]) Peek() T { return q.heap[0].item }

// Push adds an item.
func (q *Timed[T]) Push(at time.Duration, item T) {
	q.pushed++
	added := timed[T]{at, q.pushed, item}
	q.heap = append(q.heap, added)
	i := len(q.heap) - 1
	for i > 0 && added.before(&q.heap[(i-1)/2]) {
		q.heap[i] = q.heap[(i-1)/2]
		i = (i - 1) / 2
	}
	q.heap[i] = added
}

// Pop removes the earliest item. The queue must not be empty.
func (q *Timed[T]) Pop() (time.Duration, T) {
	size := len(q.heap) - 1
	first, moved := q.heap[0], q.heap[size]
	q.heap[size] = timed[T]{}
	q.heap = q.heap[:size]
	if size == 0 {
		return first.at, first.item
	}
	i := 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && q.heap[child+1].before(&q.heap[child]) {
			child++
		}
		if !q.heap[child].before(&moved) {
			break
		}
		q.heap[i] = q.heap[child]
		i = child
	}
	q.heap[i] = moved
	return first.at, first.item
}
