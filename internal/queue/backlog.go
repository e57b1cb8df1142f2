package queue

// Backlog is a FIFO for queues that may reach millions of items. It grows a
// page at a time, where a FIFO doubles and leaves as much again as garbage, and
// it gives the pages back as it drains. The zero value is empty.
type Backlog[T any] struct {
	pages      FIFO[*[pageSize]T] // a page's ticket is that of its items over pageSize
	spare      FIFO[*[pageSize]T] // drained and zeroed
	head, tail uint64
}

const (
	pageSize = 1024
	// maxSpare lets a backlog of ordinary size come and go without allocating.
	maxSpare = 64
)

// Len is the number of items waiting.
func (q *Backlog[T]) Len() int { return int(q.tail - q.head) }

// NextTicket is the ticket that the next item will get.
func (q *Backlog[T]) NextTicket() uint64 { return q.tail }

// Extend adds a zero item at the back. Tickets count up from 0. Filling in a
// struct of small fields in place is much faster than copying one in.
func (q *Backlog[T]) Extend() (added *T, ticket uint64) {
	if q.tail%pageSize == 0 {
		q.addPage()
	}
	ticket = q.tail
	q.tail++
	return q.At(ticket), ticket
}

func (q *Backlog[T]) addPage() {
	if q.spare.Len() > 0 {
		q.pages.Push(q.spare.Pop())
	} else {
		q.pages.Push(new([pageSize]T))
	}
}

// Holds reports whether the ticket's item is still waiting.
func (q *Backlog[T]) Holds(ticket uint64) bool { return q.head <= ticket && ticket < q.tail }

// At points to an item for as long as it waits.
func (q *Backlog[T]) At(ticket uint64) *T { return &(*q.pages.At(ticket / pageSize))[ticket%pageSize] }

// Front points to the oldest item. The queue must not be empty.
func (q *Backlog[T]) Front() *T { return q.At(q.head) }

// Drop removes the oldest item. The queue must not be empty.
func (q *Backlog[T]) Drop() {
	if q.head++; q.head%pageSize == 0 {
		q.dropPage()
	}
}

func (q *Backlog[T]) dropPage() {
	if page := q.pages.Pop(); q.spare.Len() < maxSpare {
		clear(page[:])
		q.spare.Push(page)
	}
}
