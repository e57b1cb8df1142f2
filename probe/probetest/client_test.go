package probetest_test

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/probe/probetest"
)

// Each bubble also fails if a run leaves a goroutine behind.
func TestGetsThatMisbehave(t *testing.T) {
	// once is a protected cache whose 100th get first does something else.
	once := func(misbehave func(context.Context, probetest.Load) error) probetest.Cache {
		var gets atomic.Int64
		get := protected().Get
		return probetest.Cache{Get: func(ctx context.Context, key string, load probetest.Load) (string, error) {
			if gets.Add(1) == 100 {
				if err := misbehave(ctx, load); err != nil {
					return "", err
				}
			}
			return get(ctx, key, load)
		}}
	}
	virtually(t, "never loads", func(t *testing.T) {
		cache := probetest.Cache{Get: func(context.Context, string, probetest.Load) (string, error) { return "made up", nil }}
		play(t, cache).want("", true, "before the run", `"made up"`, "load never gave")
		play(t, cache, "cache.start=cold").want(probe.Stalled, true, "load never gave")
	})
	virtually(t, "never expires", func(t *testing.T) {
		play(t, probetest.Cache{Get: (&mapCache{ttl: time.Hour}).plain}).want(probe.Inconclusive, true, "no call reached")
	})
	virtually(t, "coalesces and stores nothing", func(t *testing.T) {
		play(t, probetest.Cache{Get: (&mapCache{}).coalesced}).want(probe.Leaking, true)
	})
	virtually(t, "gives one key's value for another", func(t *testing.T) {
		get := protected().Get
		play(t, probetest.Cache{Get: func(ctx context.Context, _ string, load probetest.Load) (string, error) {
			return get(ctx, "0", load)
		}}, "keys=2", "cache.start=cold").want(probe.Stalled, true, `for the key "1"`)
	})
	virtually(t, "loads a key that the scenario lacks", func(t *testing.T) {
		play(t, once(func(ctx context.Context, load probetest.Load) error {
			_, err := load(ctx, "settings")
			return err
		})).want(probe.Inconclusive, true, `such as "settings"`)
	})
	virtually(t, "panics", func(t *testing.T) {
		play(t, once(func(context.Context, probetest.Load) error { panic("oh no") })).want(probe.Protected, true, "panicked 1 time", "oh no", "client_test.go")
		play(t, once(func(context.Context, probetest.Load) error { runtime.Goexit(); return nil })).want(probe.Protected, true, "t.Fatal")
	})
	virtually(t, "fails, and is retried", func(t *testing.T) {
		fail := func(context.Context, probetest.Load) error { return errors.New("no luck") }
		play(t, once(fail), "checks=[error_rate <= 0%]").want(probe.Protected, true, "1 request failed, the first with: no luck")
		if r := play(t, once(fail), "client.retries=2").Requests; r.Failed != 0 || r.Retries != 1 {
			t.Errorf("%d failed after %d retries, want 0 and 1", r.Failed, r.Retries)
		}
	})
	virtually(t, "waits for its context", func(t *testing.T) {
		o := play(t, once(func(ctx context.Context, _ probetest.Load) error { <-ctx.Done(); return ctx.Err() }), "client.timeout=1s")
		if o.Requests.TimedOut != 1 || o.Requests.Failed != 0 || o.Latency.Max != probe.Millis(time.Second) {
			t.Errorf("%+v and a longest wait of %s, want one timeout at 1s", o.Requests, o.Latency.Max)
		}
	})
	virtually(t, "ignores its context", func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		o := play(t, once(func(context.Context, probetest.Load) error { <-release; return nil }))
		if !o.failed || o.Requests.TimedOut != 1 {
			t.Errorf("failed=%v with %d timeouts, want true and 1", o.failed, o.Requests.TimedOut)
		}
		o.want(o.Verdict, true, "get still held 1 goroutine")
	})
}

func TestRefreshesThatOutliveGet(t *testing.T) {
	// serveStale starts a refresh for every reader of a stale value.
	serveStale := func(detach func(context.Context) context.Context) (probetest.Cache, *mapCache) {
		cache := &mapCache{ttl: ttl}
		return probetest.Cache{Get: func(ctx context.Context, key string, load probetest.Load) (string, error) {
			value, fresh := cache.lookup(key)
			if value == "" {
				return cache.plain(ctx, key, load)
			}
			if !fresh {
				time.AfterFunc(time.Millisecond, func() { _, _ = cache.plain(detach(ctx), key, load) })
			}
			return value, nil
		}}, cache
	}
	virtually(t, "are counted to the last", func(t *testing.T) {
		cache, witness := serveStale(context.WithoutCancel)
		o := play(t, cache, "duration=2.15s")
		o.want(probe.Stampede, true)
		if want := witness.loads.Load() - 1; *o.Origin.Calls != want {
			t.Errorf("%d calls, but the cache made %d", *o.Origin.Calls, want)
		}
	})
	virtually(t, "end with a hung origin", func(t *testing.T) {
		cache, _ := serveStale(context.WithoutCancel)
		play(t, cache, "duration=3s", "events=[{at: 1s, do: hang-origin}]").want(probe.Stampede, true)
	})
	virtually(t, "need a context of their own", func(t *testing.T) {
		cache, _ := serveStale(func(ctx context.Context) context.Context { return ctx })
		play(t, cache).want(probe.Inconclusive, true, "context.WithoutCancel")
	})
	virtually(t, "are coalesced by otter", func(t *testing.T) {
		get := otterGet(t, otter.Options[string, string]{RefreshCalculator: otter.RefreshWriting[string, string](ttl)})
		o := play(t, probetest.Cache{Get: get})
		o.want(probe.Protected, false)
		if *o.Requests.Blocked != 0 {
			t.Errorf("%d requests were blocked, want none", *o.Requests.Blocked)
		}
	})
}
