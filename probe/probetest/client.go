package probetest

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

var errTimedOut = errors.New("get did not return within client.timeout")

// clients plays everyone who calls get.
type clients struct {
	settings scenario.Client
	get      Get
	load     Load

	waiting sync.WaitGroup // the requests with no outcome yet
	gets    sync.WaitGroup // a get may outlive its client
	running atomic.Int64   // the count of gets

	failures, panics firstError
}

// A firstError counts errors, and keeps the first as an example.
type firstError struct {
	mu    sync.Mutex
	count int64
	first error
}

func (f *firstError) add(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.count++; f.count == 1 {
		f.first = err
	}
}

func (f *firstError) read() (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.count, f.first
}

// send starts a request, whose record is its own until waiting is done.
func (c *clients) send(r *probe.Request, key string, start time.Time) {
	c.waiting.Add(1)
	var ended func(error)
	ended = func(err error) {
		if err != nil && int(r.Retries) < c.settings.Retries {
			r.Retries++
			time.AfterFunc(c.settings.Backoff, func() { c.attempt(key, ended) })
			return
		}
		r.End = time.Since(start)
		switch {
		case errors.Is(err, errTimedOut):
			r.Outcome = probe.TimedOut
		case err != nil:
			r.Outcome = probe.Failed
			c.failures.add(err)
		}
		c.waiting.Done()
	}
	go func() {
		r.Sent, r.Lag = true, time.Since(start)-r.At
		c.attempt(key, ended)
	}()
}

// attempt calls get on this goroutine. It calls ended once: when get is over,
// or at the timeout if that comes first.
func (c *clients) attempt(key string, ended func(error)) {
	c.gets.Add(1)
	c.running.Add(1)
	ctx, cancel := context.WithCancel(context.Background())
	timeout := time.AfterFunc(c.settings.Timeout, func() {
		cancel()
		ended(errTimedOut)
	})

	var err error
	returned := false
	defer func() {
		if !returned {
			err = errors.New("get panicked")
			cause := recover()
			if cause == nil {
				cause = "its goroutine was ended, as by t.Fatal"
			}
			c.panics.add(fmt.Errorf("%v\n%s", cause, debug.Stack()))
		}
		cancel()
		if timeout.Stop() {
			ended(err)
		}
		c.running.Add(-1)
		c.gets.Done()
	}()
	value, err := c.get(ctx, key, c.load)
	returned = true
	if err == nil && !isValueOf(key, value) {
		err = fmt.Errorf("get returned %.80q for the key %.80q, which load never gave for it; pass load that key, and return its value unchanged", value, key)
	}
}
