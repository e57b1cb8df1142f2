package live

import (
	"sync"
	"sync/atomic"

	"github.com/stampede/stampede/probe"
)

// A trace is what the cache saw of one request, over all of its attempts.
type trace struct {
	blocked, called atomic.Bool
}

func (t *trace) note(blocked, called bool) {
	if blocked {
		t.blocked.Store(true)
	}
	if called {
		t.called.Store(true)
	}
}

// traces joins what the sender saw of a request to what the cache saw of it, by
// the request's number in the schedule. Times would not do: a burst's requests
// are all tagged before the first is written. It holds only the requests that
// are not yet recorded.
type traces struct {
	mu       sync.Mutex // guards the rest
	recorded uint64
	byNumber map[uint64]*trace
}

func newTraces() *traces { return &traces{byNumber: map[uint64]*trace{}} }

// expect is called before each attempt is sent.
func (ts *traces) expect(number uint64) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if ts.byNumber[number] == nil {
		ts.byNumber[number] = &trace{}
	}
}

// find returns nil once the request has been recorded.
func (ts *traces) find(number uint64) *trace {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	return ts.byNumber[number]
}

// complete fills in Blocked and Called. It must get every request, sent or not,
// in schedule order.
func (ts *traces) complete(r *probe.Request) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if t := ts.byNumber[ts.recorded]; t != nil {
		r.Blocked, r.Called = t.blocked.Load(), t.called.Load()
		delete(ts.byNumber, ts.recorded)
	}
	ts.recorded++
}
