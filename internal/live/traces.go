package live

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// A trace is what the cache saw of one attempt.
type trace struct {
	ticket uint64
	sent   time.Duration

	blocked, called atomic.Bool
	answered        atomic.Int64 // a time in the run; 0 until then
}

// traces joins what the sender saw of a request to what the cache saw of its
// attempts. It holds only the attempts of requests that are not yet recorded.
type traces struct {
	mu       sync.Mutex // guards the rest
	issued   uint64
	byTicket map[uint64]*trace
	byKey    map[int][]*trace // in the order sent
}

func newTraces() *traces { return &traces{byTicket: map[uint64]*trace{}, byKey: map[int][]*trace{}} }

func (ts *traces) issue(key int, now time.Duration) (ticket uint64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.issued++
	t := &trace{ticket: ts.issued, sent: now}
	ts.byTicket[t.ticket], ts.byKey[key] = t, append(ts.byKey[key], t)
	return t.ticket
}

// find returns nil once the attempt's request has been recorded.
func (ts *traces) find(ticket uint64) *trace {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.byTicket[ticket]
}

// complete fills in Blocked and Called. Requests must come in schedule order.
//
// A first attempt is known exactly: its ticket is the last that was issued
// before it was sent. A retry is the key's first attempt after its backoff. If
// that was another request's, the two left together for one key, and swap.
func (ts *traces) complete(r *probe.Request, client scenario.Client) {
	if !r.Sent {
		return
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	waiting := ts.byKey[r.Key]
	after := func(at time.Duration) int {
		return sort.Search(len(waiting), func(i int) bool { return waiting[i].sent > at })
	}
	// Any before it were never written, since their connections had closed.
	for range after(r.At+r.Lag) - 1 {
		delete(ts.byTicket, waiting[0].ticket)
		waiting = waiting[1:]
	}
	for i, due, left := 0, r.At, int(r.Retries); left >= 0 && i < len(waiting); left-- {
		t := waiting[i]
		delete(ts.byTicket, t.ticket)
		if i == 0 {
			waiting = waiting[1:]
		} else {
			waiting = slices.Delete(waiting, i, i+1)
		}
		r.Blocked, r.Called = r.Blocked || t.blocked.Load(), r.Called || t.called.Load()

		ended := due + client.Timeout
		if answered := time.Duration(t.answered.Load()); answered > 0 {
			ended = min(ended, answered)
		}
		due = ended + client.Backoff
		i = after(due - 1)
	}
	if ts.byKey[r.Key] = waiting; len(waiting) == 0 {
		delete(ts.byKey, r.Key)
	}
}
