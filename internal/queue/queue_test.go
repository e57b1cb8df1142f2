package queue_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/queue"
)

// pushing favours pushes and pops in turn, so that a queue grows, wraps and empties.
func pushing(random *rand.Rand, step int) bool { return random.IntN(10) < 7-step/500%2*5 }

func TestFIFOAgreesWithASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var q queue.FIFO[int]
	var all []int // by ticket
	popped := 0
	for step := range 20_000 {
		switch {
		case pushing(random, step):
			if ticket := q.Push(step); ticket != uint64(len(all)) {
				t.Fatalf("ticket %d, want %d", ticket, len(all))
			}
			all = append(all, step)
		case popped < len(all):
			front := *q.Front()
			if got := q.Pop(); got != all[popped] || front != got {
				t.Fatalf("step %d: front %d, popped %d, want %d", step, front, got, all[popped])
			}
			popped++
		}
		ticket := max(0, popped-2) + random.IntN(len(all)-popped+4)
		waiting := popped <= ticket && ticket < len(all)
		if q.Len() != len(all)-popped || q.Holds(uint64(ticket)) != waiting {
			t.Fatalf("step %d: length %d, holds %d: %v", step, q.Len(), ticket, !waiting)
		}
		if waiting {
			*q.At(uint64(ticket)) += 7
			all[ticket] += 7
		}
	}
}

func TestTimedAgreesWithAStableSort(t *testing.T) {
	type entry struct {
		at   time.Duration
		item int
	}
	random := rand.New(rand.NewPCG(3, 4))
	var q queue.Timed[int]
	var want []entry
	for step := range 10_000 {
		switch {
		case pushing(random, step):
			at := time.Duration(random.IntN(40) - 5) // few instants, so many ties
			q.Push(at, step)
			want = append(want, entry{at, step})
			slices.SortStableFunc(want, func(a, b entry) int { return cmp.Compare(a.at, b.at) })
		case len(want) > 0:
			peeked := entry{q.NextAt(), q.Peek()}
			if at, item := q.Pop(); (entry{at, item}) != want[0] || peeked != want[0] {
				t.Fatalf("step %d: peeked %v, popped %d at %v, want %v", step, peeked, item, at, want[0])
			}
			want = want[1:]
		}
		if q.Len() != len(want) || (q.NextAt() == queue.Never) != (len(want) == 0) {
			t.Fatalf("step %d: length %d and next at %v, with %d waiting", step, q.Len(), q.NextAt(), len(want))
		}
	}
}

func TestBacklogKeepsItsItemsAcrossPages(t *testing.T) {
	var q queue.Backlog[uint64]
	var added, dropped uint64
	for _, length := range []int{1, 0, 1024, 0, 200_000, 5, 3000, 2999, 100_000, 0} {
		for ; q.Len() < length; added++ {
			item, ticket := q.Extend()
			if *item != 0 || ticket != added {
				t.Fatalf("item %d came as %d, with ticket %d", added, *item, ticket)
			}
			*item = ticket + 1
		}
		for ; q.Len() > length; dropped++ {
			if *q.Front() != dropped+1 || *q.At(added - 1) != added || !q.Holds(dropped) {
				t.Fatalf("items %d to %d read as %d to %d", dropped+1, added, *q.Front(), *q.At(added - 1))
			}
			q.Drop()
		}
		if q.Holds(dropped-1) || q.Holds(added) {
			t.Fatalf("it holds a ticket outside [%d, %d)", dropped, added)
		}
	}
}
