package run

import (
	"context"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/internal/live"
	"github.com/stampede/stampede/internal/result"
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
	// amend, if set, adds to the judged run what only this watcher knows.
	amend func(run *result.Run, requests *spool) error
}

// SensorOptions choose a sensor other than the stand-in origin.
type SensorOptions struct {
	Taps      []string // each LISTEN=UPSTREAM
	URL       string   // of a standalone tap or origin or, with Metric, of Prometheus metrics
	Metric    string
	Log       string // the origin's access log; - is standard input
	LogFormat string
	// Match, if set, chooses the calls that count.
	Match *regexp.Regexp
}

// checkSensor touches no socket.
func checkSensor(options Options) error {
	if options.Origin != "" {
		if _, _, err := live.ParseAddr(options.Origin); err != nil {
			return fmt.Errorf("--origin: %w", err)
		}
	}
	return nil
}

const standInSensor = "stand-in origin"

func sensorName(options Options) string {
	if options.Origin != "" {
		return standInSensor
	}
	return "none"
}

func openWatcher(_ context.Context, options Options) (watcher, error) {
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
