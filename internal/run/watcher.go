package run

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/internal/live"
	"github.com/stampede/stampede/internal/sensor"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// A watcher is a sensor in use. It watches the targets' origin, one run after
// another.
type watcher interface {
	begin(start time.Time)
	// calls counts those since begin, if it can. It is safe from any goroutine.
	calls() (count int64, counts bool)
	// end waits for the calls that outlive the load, and gives all since begin.
	end(ctx context.Context, keys sensor.Keys) sighting
	close()
}

// A sighting is what a watcher saw of one run.
type sighting struct {
	config        probe.Config // with what is known of the origin
	calls         []probe.Call
	invalidations []probe.Invalidation
	doubts        []string
}

const standInSensor = "stand-in origin"

func sensorName(options Options) string {
	if options.Origin != "" {
		return standInSensor
	}
	return "none"
}

func openWatcher(options Options) (watcher, error) {
	if options.Origin == "" {
		return blind{options.Scenario}, nil
	}
	listener, err := live.Listen(options.Origin)
	if err != nil {
		return nil, fmt.Errorf("--origin: %w", err)
	}
	w := &standIn{scenario: options.Scenario, origin: live.NewOrigin(options.Scenario), recorder: sensor.NewRecorder()}
	w.stop = live.Serve(listener, sensor.Watch(w.recorder, w.origin))
	return w, nil
}

// blind is the lack of a sensor.
type blind struct{ scenario *scenario.Scenario }

func (blind) begin(time.Time)      {}
func (blind) calls() (int64, bool) { return 0, false }
func (blind) close()               {}

func (b blind) end(context.Context, sensor.Keys) sighting {
	return sighting{config: probe.Config{Duration: b.scenario.Duration}}
}

// standIn plays the origin, and counts its own calls.
type standIn struct {
	scenario *scenario.Scenario
	origin   *live.Origin
	recorder *sensor.Recorder
	stop     func()

	start  time.Time
	before atomic.Int64 // calls that came before start
}

func (w *standIn) begin(start time.Time) {
	w.start = start
	w.before.Store(w.recorder.Count())
	w.origin.Start(start)
}

func (w *standIn) calls() (int64, bool) { return w.recorder.Count() - w.before.Load(), true }

func (w *standIn) close() { w.stop() }

// quietTime without a call shows that the target has none left in a queue.
const quietTime = 250 * time.Millisecond

func (w *standIn) end(ctx context.Context, keys sensor.Keys) sighting {
	s := w.scenario
	seen := sighting{config: modelConfig(s, standInSensor)}
	patience, cancel := context.WithTimeout(ctx, max(s.Client.Timeout, 2*s.Origin.Latency.Slow())+quietTime)
	defer cancel()
	if w.recorder.WaitIdle(patience, quietTime) != nil && ctx.Err() == nil {
		seen.doubts = []string{"the origin was still busy long after the load, so some calls are not counted; stop other traffic to it, or raise --timeout to wait longer."}
	}
	reading := w.recorder.Reading()
	seen.calls = reading.Match(w.start, keys)
	labels := reading.Labels(w.start, keys)
	seen.config.SubjectName = func(subject int) string { return labels[subject] }
	return seen
}
