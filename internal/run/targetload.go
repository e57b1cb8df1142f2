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
	c.sender.Plan = plan
	return httpload.Check(ctx, c.sender)
}

func (c *targetColumn) load(ctx context.Context, s *scenario.Scenario, w watcher) error {
	return c.send(ctx, s, c.sender, receiver{
		begin: func() (time.Time, error) {
			start := time.Now().Add(headStart)
			w.begin(start)
			return start, nil
		},
		complete: func(r *probe.Request) {
			if !c.keys.HasKey {
				r.Key = 0 // the target cannot tell them apart
			}
		},
		calls: w.calls,
		end:   func() sighting { return w.end(ctx, c.keys) },
	})
}
