package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/internal/httpload"
	"github.com/stampede/stampede/internal/queue"
	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// A receiver is the far end of a load: a watched target, or a live strategy.
type receiver struct {
	// begin is called once the connections are open, and gives time 0.
	begin func() (time.Time, error)
	// complete amends each of the sender's records.
	complete func(*probe.Request)
	// calls and end are as a watcher's.
	calls func() (count int64, counts bool)
	end   func() sighting
	// keep, if set, gets what a shard was judged from.
	keep func(requests *spool, seen sighting) error
}

// send sends the schedule, and judges what came of it. The probe runs
// afterwards: it needs the lag, and must not take the sender's processor.
func (c *column) send(ctx context.Context, s *scenario.Scenario, config httpload.Config, to receiver) error {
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
	var pauses probe.Pauses
	var record probe.Request // outside Record, so that no request allocates
	config.Record = func(r probe.Request) {
		if to.keep != nil {
			r = inGrains(r)
		}
		pauses.Add(r)
		record = r
		to.complete(&record)
		if r.Sent {
			lag.Record(r.Lag)
		}
		requests.add(record)
	}
	sender, err := httpload.Prepare(ctx, config)
	if err != nil {
		return err
	}
	defer sender.Close()

	start, err := to.begin()
	if err != nil {
		return err
	}
	c.progress.follow(func() Status {
		status := Status{Phase: Running, Now: max(0, time.Since(start))}
		if status.Now > s.Duration {
			status.Phase = Draining
		}
		_, status.Errors = sender.Progress()
		status.Calls, status.CountsCalls = to.calls()
		return status
	})
	summary := sender.Run(ctx, start)
	seen := to.end()
	seen.until = cmp.Or(seen.until, time.Since(start))

	// A watcher's own Lag is how far its clock may be off.
	seen.config.Real, seen.config.Lag = true, seen.config.Lag+lag.Quantile(99)
	seen.config.Pauses = pauses
	interrupt := ctx.Err()
	if err := c.judge(s, requests, seen, interrupt != nil); err != nil {
		return fmt.Errorf("keeping the record of requests: %w; free some space in the temporary folder, or set TMPDIR", err)
	}
	c.finish(c.run.Report, s.Duration, interrupt != nil)
	c.run.Replies = &result.Replies{
		Statuses: summary.Statuses, Failures: summary.Failures, Shortages: summary.Shortages, Connections: summary.Connections,
		Redirects: summary.Redirects, Driver: summary.Driver, Loops: summary.Loops,
	}
	if err := c.amend(seen, requests); err != nil {
		return err
	}
	if to.keep != nil {
		if err := to.keep(requests, seen); err != nil {
			return fmt.Errorf("saving the shard's record: %w", err)
		}
	}
	return interrupt
}

// amend adds to the judged run, and to its streams, what only the watcher knows.
func (c *column) amend(seen sighting, requests *spool) error {
	if seen.amend == nil {
		return nil
	}
	if err := seen.amend(&c.run, requests); err != nil {
		return err
	}
	for i := range c.run.Streams {
		own := &c.run.Streams[i].Origin
		own.Sensor, own.Exact = c.run.Origin.Sensor, own.Exact && c.run.Origin.Exact
		if c.run.Origin.Calls == nil && own.Sensor != noSensor {
			c.run.Streams[i].Doubts = c.run.Doubts // the sensor was lost
			if c.run.Streams[i].Verdict == probe.Inconclusive {
				c.run.Streams[i].Reasons = c.run.Doubts
			}
		}
	}
	return nil
}

func (c *column) judge(s *scenario.Scenario, requests *spool, seen sighting, interrupted bool) (err error) {
	if err := errors.Join(seen.tieEndpoints(requests), seen.doubtUnseenHerds(requests)); err != nil {
		return err
	}
	c.seen = seen
	if s.StreamNames() == nil {
		return judgeRun(&c.run, requests, seen, interrupted)
	}
	c.parts, err = judgeStreams(&c.run, s, requests, seen, interrupted)
	// The run is diagnosed whole where its streams are all for the same keys.
	c.seen.config.TTL = cmp.Or(s.Traffic[0].TTL, seen.config.TTL)
	return err
}

// judgeRun fills in the run's report and its statements.
func judgeRun(run *result.Run, requests *spool, seen sighting, interrupted bool) error {
	report, err := judgeRecords(requests, seen, interrupted)
	if err := errors.Join(err, judgeKinds(requests, seen)); err != nil {
		return err
	}
	run.Report = report
	addStatements(run, seen.kinds)
	return nil
}

func judgeRecords(requests *spool, seen sighting, interrupted bool) (probe.Report, error) {
	judge := probe.New(seen.config)
	if err := replay(requests, seen, judge); err != nil {
		return probe.Report{}, err
	}
	if interrupted {
		judge.Interrupt()
	}
	for _, doubt := range seen.doubts {
		judge.Doubt(doubt)
	}
	return judge.Finish(), nil
}

// replay gives the sink the requests and what was seen, merged in order of their start.
func replay(requests *spool, seen sighting, sink probe.Sink) error {
	calls, invalidations := seen.calls, seen.invalidations
	callsBefore := func(at time.Duration) {
		for ; len(calls) > 0 && calls[0].Start < at; calls = calls[1:] {
			sink.Call(calls[0])
		}
	}
	allBefore := func(at time.Duration) {
		for ; len(invalidations) > 0 && invalidations[0].At <= at; invalidations = invalidations[1:] {
			callsBefore(invalidations[0].At)
			sink.Invalidate(invalidations[0])
		}
		callsBefore(at)
	}
	err := requests.each(func(r probe.Request) {
		allBefore(r.At)
		sink.Request(r)
	})
	allBefore(queue.Never)
	return err
}
