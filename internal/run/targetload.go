package run

import (
	"context"
	"time"

	"github.com/stampede/stampede/internal/httpload"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
	"github.com/stampede/stampede/traffic"
)

// headStart lets the sender reach its loop before the first arrival is due.
const headStart = 20 * time.Millisecond

func (c *targetColumn) check(ctx context.Context, plan traffic.Plan) error {
	if err := c.extras.check(ctx); err != nil {
		return err
	}
	c.sender.Plan = plan
	return httpload.Check(ctx, c.sender)
}

func (c *targetColumn) load(ctx context.Context, s *scenario.Scenario, w watcher) error {
	defer c.extras.close()
	c.progress.set(Status{Phase: Connecting})
	if err := c.extras.open(ctx); err != nil {
		return err
	}
	var unprimed []probe.Invalidation
	c.run.Prime, unprimed = c.extras.prime(ctx)

	var start time.Time
	var stopEvents func()
	return c.send(ctx, s, c.sender, receiver{
		begin: func() (time.Time, error) {
			start = time.Now().Add(headStart)
			w.begin(start)
			stopEvents = c.extras.fire(ctx, start)
			return start, nil
		},
		complete: func(r *probe.Request) {
			if !c.keys.HasKey {
				r.Key = 0 // the target cannot tell them apart
			}
		},
		calls: w.calls,
		end: func() sighting {
			ended := time.Since(start)
			stopEvents()
			seen := w.end(ctx, c.keys)
			seen.config.Preloaded = c.run.Prime != nil && c.run.Prime.Failed < c.run.Prime.Keys
			if seen.config.Preloaded {
				seen.invalidations = append(seen.invalidations, unprimed...)
			}
			c.run.Events = c.extras.settle(&seen, ended)
			return seen
		},
	})
}
