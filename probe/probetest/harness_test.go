package probetest_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/probe/probetest"
	"github.com/stampede/stampede/scenario"
)

const ttl = 2 * time.Second

// An outcome stands in for a user's test, and keeps what a run told it.
type outcome struct {
	testing.TB
	probetest.Result
	failed bool
	log    strings.Builder
}

func (o *outcome) Logf(format string, args ...any)   { fmt.Fprintf(&o.log, format+"\n", args...) }
func (o *outcome) Errorf(format string, args ...any) { o.failed = true; o.Logf(format, args...) }
func (o *outcome) Fatalf(format string, args ...any) { o.Errorf(format, args...); runtime.Goexit() }

func observe(t *testing.T, run func(testing.TB) probetest.Result) *outcome {
	o, done := &outcome{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		o.Result = run(o)
	}()
	<-done
	return o
}

// play runs three expiries of one key, or what the overrides make of that.
func play(t *testing.T, c probetest.Cache, overrides ...string) *outcome {
	t.Helper()
	s := parse(t, "{duration: 7s, traffic: [{shape: steady, rate: 200}], cache: {ttl: 2s}, origin: {latency: 200ms}}")
	for _, override := range overrides {
		path, value, _ := strings.Cut(override, "=")
		if err := s.Set(path, value); err != nil {
			t.Fatal(err)
		}
	}
	return observe(t, func(t testing.TB) probetest.Result { return c.Run(t, s) })
}

func parse(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (o *outcome) want(verdict probe.Verdict, failed bool, phrases ...string) {
	o.Helper()
	if o.Verdict != verdict || o.failed != failed {
		o.TB.Fatalf("verdict %q and failed=%v, want %q and %v\n%s", o.Verdict, o.failed, verdict, failed, &o.log)
	}
	unwrapped := strings.Join(strings.Fields(o.log.String()), " ")
	for _, phrase := range phrases {
		if !strings.Contains(unwrapped, phrase) {
			o.TB.Errorf("the log lacks %q\n%s", phrase, &o.log)
		}
	}
}

func virtually(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// A mapCache counts its own loads, as a witness to the probe's count.
type mapCache struct {
	ttl     time.Duration
	entries sync.Map
	flights singleflight.Group
	loads   atomic.Int64
}

type entry struct {
	value   string
	expires time.Time
}

func (c *mapCache) lookup(key string) (value string, fresh bool) {
	stored, _ := c.entries.Load(key)
	e, _ := stored.(entry)
	return e.value, time.Now().Before(e.expires)
}

func (c *mapCache) plain(ctx context.Context, key string, load probetest.Load) (string, error) {
	if value, fresh := c.lookup(key); fresh {
		return value, nil
	}
	c.loads.Add(1)
	value, err := load(ctx, key)
	if err == nil {
		c.entries.Store(key, entry{value, time.Now().Add(c.ttl)})
	}
	return value, err
}

func (c *mapCache) coalesced(ctx context.Context, key string, load probetest.Load) (string, error) {
	value, err, _ := c.flights.Do(key, func() (any, error) { return c.plain(ctx, key, load) })
	return value.(string), err
}

func (c *mapCache) delete(key string) { c.entries.Delete(key) }

func (c *mapCache) expire(key string) {
	value, _ := c.lookup(key)
	c.entries.Store(key, entry{value: value})
}

func protected() probetest.Cache { return probetest.Cache{Get: (&mapCache{ttl: ttl}).coalesced} }
