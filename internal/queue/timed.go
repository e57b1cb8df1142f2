package queue

import (
	"math"
	"time"
)

// Never is later than any time in a run.
const Never = time.Duration(math.MaxInt64)

// Timed yields items in time order, and those of one instant in the order
// pushed, which keeps a simulation repeatable. The zero value is empty.
//
// Most items come in time order already, since most waits are of one length.
// Those go through a plain queue, and only the others pay for a heap.
type Timed[T any] struct {
	sorted FIFO[timed[T]]
	heap   []timed[T]
	pushed uint64
	nextAt time.Duration // of the earliest item, if there is one
	size   int
}

type timed[T any] struct {
	item  T // first, since an empty struct at the end would be padded
	at    time.Duration
	order uint64
}

func (a *timed[T]) before(b *timed[T]) bool {
	return a.at < b.at || a.at == b.at && a.order < b.order
}

// Len is the number of items waiting.
func (q *Timed[T]) Len() int { return q.size }

// NextAt is the time of the earliest item, or Never if there is none.
func (q *Timed[T]) NextAt() time.Duration {
	if q.size == 0 {
		return Never
	}
	return q.nextAt
}

// Peek returns the earliest item. The queue must not be empty.
func (q *Timed[T]) Peek() T {
	if q.heapIsNext() {
		return q.heap[0].item
	}
	return q.sorted.Front().item
}

func (q *Timed[T]) heapIsNext() bool {
	return len(q.heap) > 0 && (q.sorted.Len() == 0 || q.heap[0].before(q.sorted.Front()))
}

// Push adds an item.
func (q *Timed[T]) Push(at time.Duration, item T) {
	q.nextAt = min(q.NextAt(), at)
	q.size++
	q.pushed++
	if waiting := q.sorted.Len(); waiting > 0 && at < q.sorted.At(q.sorted.tail-1).at {
		if waiting > 1 {
			q.pushHeap(timed[T]{item, at, q.pushed})
			return
		}
		// One item far in the future must not keep all others out of the queue.
		q.pushHeap(q.sorted.Pop())
	}
	added, _ := q.sorted.Extend()
	added.item, added.at, added.order = item, at, q.pushed
}

// Pop removes the earliest item. The queue must not be empty.
func (q *Timed[T]) Pop() (at time.Duration, item T) {
	if q.heapIsNext() {
		item = q.popHeap()
	} else {
		item = q.sorted.Front().item
		q.sorted.Drop()
	}
	q.size--
	at, q.nextAt = q.nextAt, Never
	if q.sorted.Len() > 0 {
		q.nextAt = q.sorted.Front().at
	}
	if len(q.heap) > 0 {
		q.nextAt = min(q.nextAt, q.heap[0].at)
	}
	return at, item
}

func (q *Timed[T]) pushHeap(added timed[T]) {
	q.heap = append(q.heap, added)
	i := len(q.heap) - 1
	for i > 0 && added.before(&q.heap[(i-1)/2]) {
		q.heap[i] = q.heap[(i-1)/2]
		i = (i - 1) / 2
	}
	q.heap[i] = added
}

func (q *Timed[T]) popHeap() T {
	size := len(q.heap) - 1
	first, moved := q.heap[0], q.heap[size]
	q.heap[size] = timed[T]{}
	q.heap = q.heap[:size]
	if size == 0 {
		return first.item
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
	return first.item
}
