package memory

import (
	"context"
	"errors"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func limitTo(t *testing.T, megabytes int64) {
	t.Helper()
	runtime.GC()
	before := debug.SetMemoryLimit(inUse() + megabytes<<20)
	t.Cleanup(func() { debug.SetMemoryLimit(before) })
}

// hold takes memory, and keeps it until ctx or done ends.
func hold(ctx context.Context, megabytes int, done <-chan time.Time) error {
	defer runtime.KeepAlive(make([]byte, megabytes<<20))
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-done:
		return nil
	}
}

func TestWorkThatFitsOnlyAloneTakesTurns(t *testing.T) {
	limitTo(t, 64)
	var tries atomic.Int64
	var all, stopped sync.WaitGroup
	stopped.Add(2)
	for range 2 {
		all.Go(func() {
			err := Share(t.Context(), 0, func(ctx context.Context) error {
				if tries.Add(1) <= 2 {
					defer runtime.KeepAlive(make([]byte, 48<<20))
					err := hold(ctx, 0, time.After(time.Minute))
					stopped.Done()
					stopped.Wait() // or the other might find room again
					return err
				}
				return hold(ctx, 48, time.After(5*watchInterval))
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); tries.Load() != 4 {
		t.Errorf("%d tries, want 2 together and 2 alone", tries.Load())
	}
}

func TestWorkThatCannotFitIsRefused(t *testing.T) {
	limitTo(t, 32)
	for need, wantTries := range map[int64]int{0: 1, 1 << 30: 0} {
		tries := 0
		err := Share(t.Context(), need, func(ctx context.Context) error {
			tries++
			return hold(ctx, 64, time.After(time.Minute))
		})
		if !errors.Is(err, ErrShort) || tries != wantTries {
			t.Errorf("a need of %d: %v after %d tries, want ErrShort after %d", need, err, tries, wantTries)
		}
	}
}
