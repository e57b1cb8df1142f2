package run

import (
	"context"
	"fmt"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/internal/httpload"
	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
	"github.com/stampede/stampede/traffic"
)

// headStart lets the sender reach its loop before the first arrival is due.
const headStart = 20 * time.Millisecond

func (c *targetColumn) check(ctx context.Context, plan traffic.Plan) error {
	c.sender.Plan = plan
	return httpload.Check(ctx, c.sender)
}

// load sends the schedule, and judges what came of it. The probe runs
// afterwards: it needs the lag, and must not take the sender's processor.
func (c *targetColumn) load(ctx context.Context, s *scenario.Scenario, w watcher) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	c.progress.set(Status{Phase: Connecting})
	requests, err := newSpool()
	if err != nil {
		return err
	}
	defer requests.close()
	lag := histogram.New()
	c.sender.Record = func(r probe.Request) {
		if !c.keys.HasKey {
			r.Key = 0 // the target cannot tell them apart
		}
		if r.Sent {
			lag.Record(r.Lag)
		}
		requests.add(r)
	}
	sender, err := httpload.Prepare(ctx, c.sender)
	if err != nil {
		return err
	}
	defer sender.Close()

	start := time.Now().Add(headStart)
	w.begin(start)
	c.progress.follow(func() Status {
		status := Status{Phase: Running, Now: max(0, time.Since(start))}
		if status.Now > s.Duration {
			status.Phase = Draining
		}
		_, status.Errors = sender.Progress()
		status.Calls, status.CountsCalls = w.calls()
		return status
	})
	summary := sender.Run(ctx, start)
	seen := w.end(ctx, c.keys)

	seen.config.Real, seen.config.Lag = true, lag.Quantile(99)
	judge := probe.New(seen.config)
	if err := replay(requests, seen.calls, judge); err != nil {
		return fmt.Errorf("keeping the record of requests: %w; free some space in the temporary folder, or set TMPDIR", err)
	}
	if ctx.Err() != nil {
		judge.Interrupt()
	}
	for _, doubt := range seen.doubts {
		judge.Doubt(doubt)
	}
	c.finish(judge.Finish(), s.Duration)
	c.run.Replies = &result.Replies{
		Statuses: summary.Statuses, Failures: summary.Failures, Shortages: summary.Shortages, Connections: summary.Connections,
	}
	return ctx.Err()
}

// replay gives the sink the requests and the calls, merged in order of their start.
func replay(requests *spool, calls []probe.Call, sink probe.Sink) error {
	err := requests.each(func(r probe.Request) {
		for ; len(calls) > 0 && calls[0].Start < r.At; calls = calls[1:] {
			sink.Call(calls[0])
		}
		sink.Request(r)
	})
	for _, call := range calls {
		sink.Call(call)
	}
	return err
}
