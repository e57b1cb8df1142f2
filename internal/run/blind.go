package run

import (
	"context"
	"time"

	"github.com/stampede/stampede/internal/sensor"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// blind is the lack of a sensor.
type blind struct{ scenario *scenario.Scenario }

func (blind) begin(time.Time)      {}
func (blind) calls() (int64, bool) { return 0, false }
func (blind) close()               {}

func (b blind) end(context.Context, sensor.Keys) sighting {
	return sighting{config: probe.Config{Duration: b.scenario.Duration}}
}
