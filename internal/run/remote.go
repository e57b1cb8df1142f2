package run

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/sensor"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// remoteSensor names a standalone sensor until it has named itself.
const remoteSensor = "standalone tap or origin"

const (
	pollEvery = 250 * time.Millisecond
	// clockShare of T is the most that two clocks may be in doubt: as much as a
	// request may be late.
	clockShare = 0.25
	// A shard keeps the calls from shardLead before its start, since another's
	// clock may be ahead.
	shardLead = time.Second
)

// remote reads a standalone tap or origin.
type remote struct {
	options Options
	sensor  *sensor.Remote

	start       time.Time
	count       atomic.Int64
	counted     sensor.Ticket // up to here; only the poller writes it
	stopPolling func()
	// silent is the first failed poll. end reads it once the poller has stopped.
	silent error
}

func checkRemote(url string) error {
	if _, err := sensor.ParseControlURL(url); err != nil {
		return fmt.Errorf("--sensor: %w", err)
	}
	return nil
}

func openRemote(ctx context.Context, options Options) (watcher, error) {
	far, err := sensor.Connect(ctx, options.Sensor.URL, options.TLS)
	if err != nil {
		return nil, fmt.Errorf("--sensor: %w", err)
	}
	return &remote{options: options, sensor: far, stopPolling: func() {}}, nil
}

func (w *remote) begin(start time.Time) {
	w.start, w.counted, w.silent = start, 0, nil
	w.count.Store(0)
	ctx, cancel := context.WithCancel(context.Background())
	var poller sync.WaitGroup
	poller.Go(func() { w.poll(ctx) })
	w.stopPolling = func() { cancel(); poller.Wait() }
}

func (w *remote) poll(ctx context.Context) {
	for ctx.Err() == nil {
		status, err := w.sensor.Status(ctx, w.start, w.counted, w.options.Sensor.Match)
		switch {
		case err == nil:
			w.count.Add(status.Calls)
			w.counted = status.Next
		case w.silent == nil && ctx.Err() == nil:
			w.silent = fmt.Errorf("%s into the run, %w", units.Duration(max(0, time.Since(w.start))), err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollEvery):
		}
	}
}

func (w *remote) calls() (int64, bool) { return w.count.Load(), true }

func (w *remote) close() {
	w.stopPolling()
	w.sensor.Close()
}

func (w *remote) end(ctx context.Context, keys sensor.Keys) sighting {
	w.stopPolling()
	s := w.options.Scenario
	doubts := awaitIdle(ctx, s, func() (time.Duration, error) {
		status, err := w.sensor.Status(ctx, w.start, w.counted, w.options.Sensor.Match)
		return status.Quiet, err
	})
	var lead time.Duration
	if w.options.Shard.Count > 0 {
		lead = shardLead
	}
	until := time.Since(w.start)
	// An interrupted run still gets its calls.
	window, err := w.sensor.Read(context.WithoutCancel(ctx), w.start, lead)
	if err != nil {
		return w.unread(err)
	}
	if w.silent != nil {
		doubts = append(doubts, w.silent.Error()+". It answered again, but may have held up or missed calls meanwhile.")
	}
	seen := sightWindow(w.options, window, w.start, keys)
	seen.doubts = append(doubts, seen.doubts...)
	if lead > 0 {
		seen.source, seen.zero, seen.lead, seen.until, seen.uncertainty = window.Instance, &window.Zero, lead, until, window.Uncertainty
		seen.counted, seen.others = w.options.Sensor.match(window.Unseal(w.options.Sensor.rewrite(keys)), w.start.Add(-lead), keys)
	}
	return seen
}

func (w *remote) unread(cause error) sighting {
	seen := sightLost(w.options.Scenario, w.sensor.Name(), "the origin's calls were not measured: "+cause.Error()+".")
	seen.source = w.sensor.Instance()
	return seen
}

// sightLost is a run whose calls are unknown, which is not a count of zero.
func sightLost(s *scenario.Scenario, sensorName string, doubts ...string) sighting {
	return sighting{
		config: probe.Config{Duration: s.Duration},
		amend: func(run *result.Run, _ *spool) error {
			// The probe's advice, to add a sensor, does not apply.
			run.Origin.Sensor, run.Doubts = sensorName, nil
			for _, doubt := range doubts {
				addDoubt(run, doubt)
			}
			return nil
		},
	}
}

func markInexact(run *result.Run, _ *spool) error {
	run.Origin.Exact = false
	return nil
}

// sightWindow needs no more of the sensor than the window, which can be saved.
func sightWindow(options Options, window sensor.Window, start time.Time, keys sensor.Keys) sighting {
	seen := sight(options.Scenario, options.Sensor, window.Sensor, window.Unseal(options.Sensor.rewrite(keys)), start, keys)
	seen.config.Lag = window.Uncertainty
	if seen.config.TTL == 0 {
		seen.config.TTL = window.TTL
	}
	seen.doubts = append(seen.doubts, window.Troubles...)
	if window.Dropped {
		seen.doubts = append(seen.doubts, "the sensor had to forget the run's first calls to stay within its memory, so the counts are too low; shorten the run, or start it with a larger --memory.")
		seen.amend = markInexact
	}
	if limit := time.Duration(clockShare * float64(seen.config.T)); len(seen.calls) > 0 && window.Uncertainty > limit {
		seen.doubts = append(seen.doubts, fmt.Sprintf("the sensor's clock is known only to within %s, above T/4 = %s, which blurs which requests met a refill; run from a machine nearer to it.",
			units.Duration(window.Uncertainty), units.Duration(limit)))
	}
	return seen
}
