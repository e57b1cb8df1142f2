package run

import (
	"context"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/sensor"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// blind is the lack of a sensor.
type blind struct{ scenario *scenario.Scenario }

func (blind) begin(time.Time)      {}
func (blind) calls() (int64, bool) { return 0, false }
func (blind) close()               {}

func (b blind) end(_ context.Context, keys sensor.Keys) sighting {
	return sightNothing(b.scenario, keys, keyLabel(b.scenario))
}

func sightNothing(s *scenario.Scenario, keys sensor.Keys, keyName func(key int) string) sighting {
	if !keys.HasKey {
		keyName = func(int) string { return "" }
	}
	return sighting{
		config: probe.Config{Duration: s.Duration},
		// The estimate is made after the verdict, and touches nothing that a check reads.
		amend: func(run *result.Run, requests *spool) (err error) {
			run.Estimate, err = estimate(requests, keyName)
			return err
		},
	}
}
