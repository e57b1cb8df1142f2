package probetest

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/stampede/stampede/internal/stack"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

var errRunOver = errors.New("probetest: the run is over")

// An origin is the scenario's origin model behind a Load, and the record of its calls.
type origin struct {
	keys    keys
	model   *stack.Origin
	stopped context.Context // ends the calls in flight
	stop    context.CancelFunc
	busy    sync.WaitGroup

	mu       sync.Mutex // guards the rest
	start    time.Time  // zero while the cache is primed
	closed   bool
	calls    []probe.Call
	strays   map[string]int // the subjects of keys that the scenario lacks
	tooLate  int64          // loads whose context had ended already
	versions int
}

func newOrigin(s *scenario.Scenario, k keys) *origin {
	o := &origin{keys: k, model: stack.NewOrigin(s.Origin, s.Seed), strays: map[string]int{}}
	o.stopped, o.stop = context.WithCancel(context.Background())
	return o
}

// open returns time 0. Until then, load answers at once and is not counted.
func (o *origin) open() time.Time {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.start = time.Now()
	return o.start
}

// close refuses new calls, and gives those in flight some time to end.
func (o *origin) close(patience time.Duration) {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	waitAtMost(&o.busy, patience)
	o.stop()
	o.busy.Wait()
}

func (o *origin) load(ctx context.Context, key string) (string, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed:
		return "", errRunOver
	case ctx.Err() != nil:
		// A database driver would not send it either.
		o.tooLate++
		return "", ctx.Err()
	case o.start.IsZero():
		return o.newValue(key), nil
	}
	ticket := len(o.calls)
	o.calls = append(o.calls, o.newCall(key))
	o.busy.Add(1)
	defer o.busy.Done()

	o.mu.Unlock()
	err := o.call(ctx)
	o.mu.Lock()

	o.calls[ticket].End, o.calls[ticket].Failed = time.Since(o.start), err != nil
	if err != nil {
		return "", err
	}
	return o.newValue(key), nil
}

func (o *origin) call(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(o.stopped, cancel)()
	err := o.model.Call(stack.RealTask(ctx, o.start))
	if errors.Is(err, stack.ErrStopped) {
		return ctx.Err()
	}
	return err
}

func (o *origin) newCall(key string) probe.Call {
	call := probe.Call{Start: time.Since(o.start)}
	if number, known := o.keys.number(key); known {
		call.Key, call.Subject = number, number
		return call
	}
	if _, seen := o.strays[key]; !seen {
		o.strays[key] = o.keys.count + len(o.strays)
	}
	call.Subject, call.Match = o.strays[key], probe.Unmatched
	return call
}

// A value is its key, this mark and a number, so that a reply can be told from
// another key's and from one that the cache made up.
const versionMark = " version "

func (o *origin) newValue(key string) string {
	o.versions++
	return key + versionMark + strconv.Itoa(o.versions)
}

func isValueOf(key, value string) bool {
	version, found := strings.CutPrefix(value, key+versionMark)
	_, err := strconv.Atoi(version)
	return found && err == nil
}

// waitAtMost leaves a goroutine behind only if one of the group's is stuck.
func waitAtMost(group *sync.WaitGroup, patience time.Duration) {
	done := make(chan struct{})
	go func() {
		group.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}
