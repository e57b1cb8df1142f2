// Package memory keeps work within the memory that the process may have, so that
// a run too large for it ends with a message and not a crash.
package memory

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// ErrShort is the error of work that does not fit, even alone.
var ErrShort = errors.New("needs more memory than the limit")

// Fit makes the collector keep to what the system allows, unless GOMEMLIMIT is lower.
func Fit() {
	if room := room(); room < math.MaxInt64 {
		// The rest is for what is allocated while work is being stopped.
		debug.SetMemoryLimit(min(limit(), max(room/4*3, leastLimit)))
	}
}

const (
	leastLimit    = 64 << 20
	watchInterval = 10 * time.Millisecond
)

func limit() int64 { return debug.SetMemoryLimit(-1) }

var (
	turns        sync.RWMutex // held for writing by work that runs alone
	begun, ended atomic.Int64 // of the work that shares
)

// Share runs work beside other such work while all of it fits. When memory runs
// short, work's context ends, and it is run again alone; so it must be repeatable.
// Need is the bytes that it is known to take at once, too fast to be stopped.
func Share(ctx context.Context, need int64, work func(context.Context) error) error {
	if need < limit()/int64(2*runtime.GOMAXPROCS(0)+2) {
		if hadCompany, err := beside(ctx, work); !hadCompany || !errors.Is(err, ErrShort) {
			return err
		}
	}
	turns.Lock()
	defer turns.Unlock()
	if need > limit() {
		return short()
	}
	runtime.GC() // what others left must not count
	return watch(ctx, work)
}

func beside(ctx context.Context, work func(context.Context) error) (hadCompany bool, err error) {
	turns.RLock()
	defer turns.RUnlock()
	defer ended.Add(1)
	endedBefore := ended.Load()
	begun.Add(1)
	err = watch(ctx, work)
	return begun.Load()-endedBefore > 1, err
}

func watch(ctx context.Context, work func(context.Context) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for ticks := time.Tick(watchInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				// The collector holds use to the limit for as long as it can.
				if used := inUse(); used-used/16 > limit() {
					cancel(ErrShort)
				}
			}
		}
	}()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), ErrShort) {
		return short()
	}
	return err
}

func short() error { return fmt.Errorf("%w of %d MB here", ErrShort, limit()>>20) }

func inUse() int64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64())
}
