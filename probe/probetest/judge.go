package probetest

import (
	"fmt"
	"slices"
	"sort"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/internal/queue"
	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// What the report calls the cache under test, and the counter of its calls.
const (
	columnName = "get"
	sensorName = "load function"
)

// judge gives the result of a run that has been played.
func (r *run) judge() *result.Result {
	s := r.scenario
	lag := histogram.New()
	for i := range r.requests {
		lag.Record(r.requests[i].Lag)
	}
	strays := make([]string, len(r.origin.strays))
	for key, subject := range r.origin.strays {
		strays[subject-r.keys.count] = key
	}
	judge := probe.New(probe.Config{
		Duration: s.Duration, Sensor: sensorName, Streams: s.JudgedStreams(),
		// Even in virtual time the cache is not ours, so a pass needs evidence.
		Real: true, Lag: lag.Quantile(99),
		T: s.Origin.Latency.Typical(), SlowT: s.Origin.Latency.Slow(),
		TTL: s.Cache.TTL, Preloaded: s.Cache.Start != "cold",
		KeyName: r.keys.name, SubjectName: func(subject int) string { return strays[subject-r.keys.count] },
	})
	r.replay(judge)
	if len(strays) > 0 {
		judge.Doubt(fmt.Sprintf("load was called for %s that the scenario lacks, such as %.80q, whose herds cannot be judged; pass load only keys that get is given.",
			units.Plural(int64(len(strays)), "key"), strays[0]))
	}
	if i := slices.IndexFunc(r.invalidations, r.hadNoEffect); i >= 0 {
		judge.Doubt(fmt.Sprintf("the event at %s had no effect: the next read of its key called no load; check that Expire or Delete acts on what get stores.",
			probe.Seconds(r.invalidations[i].At)))
	}
	return &result.Result{
		Scenario: result.Redact(s),
		Plan:     result.Plan{Requests: r.plan.Requests, Duration: probe.Seconds(s.Duration), PeakRate: r.plan.PeakRate, Keys: r.plan.Keys},
		Runs:     []result.Run{{Name: columnName, Strategy: columnName, Kind: result.Live, Report: judge.Finish()}},
	}
}

// hadNoEffect catches a hook that misses the cache, which would otherwise pass
// on ordinary expiries. It allows T either way, for a value that was on its way
// in and for a refresh in the background.
func (r *run) hadNoEffect(i probe.Invalidation) bool {
	after := r.requests[sort.Search(len(r.requests), func(n int) bool { return r.requests[n].At >= i.At }):]
	next := slices.IndexFunc(after, func(read probe.Request) bool {
		return read.Outcome == probe.OK && (i.Key == probe.AllKeys || read.Key == i.Key)
	})
	if next < 0 {
		return false
	}
	read, t, calls := after[next], r.scenario.Origin.Latency.Typical(), r.origin.calls
	begun := sort.Search(len(calls), func(n int) bool { return calls[n].Start > read.End+t })
	for _, call := range slices.Backward(calls[:begun]) {
		if call.Match == probe.Matched && call.Key == read.Key && call.End >= i.At-t {
			return false
		}
	}
	return true
}

// replay gives the sink the three records, merged in order of their start.
func (r *run) replay(sink probe.Sink) {
	invalidations, requests, calls := r.invalidations, r.requests, r.origin.calls
	for len(invalidations)+len(requests)+len(calls) > 0 {
		nextRequest, nextCall := queue.Never, queue.Never
		if len(requests) > 0 {
			nextRequest = requests[0].At
		}
		if len(calls) > 0 {
			nextCall = calls[0].Start
		}
		switch {
		case len(invalidations) > 0 && invalidations[0].At <= min(nextRequest, nextCall):
			sink.Invalidate(invalidations[0])
			invalidations = invalidations[1:]
		case nextRequest <= nextCall:
			sink.Request(requests[0])
			requests = requests[1:]
		default:
			sink.Call(calls[0])
			calls = calls[1:]
		}
	}
}

// notes says what the figures leave unexplained.
func (r *run) notes() []string {
	var notes []string
	if count, first := r.clients.failures.read(); count > 0 {
		notes = append(notes, fmt.Sprintf("%s failed, the first with: %v", units.Plural(count, "request"), first))
	}
	if count := r.origin.tooLate; count > 0 {
		notes = append(notes, fmt.Sprintf("load was given a context that had ended (%s), and made no call; give a refresh that outlives get context.WithoutCancel(ctx)",
			units.Plural(count, "time")))
	}
	if app := r.scenario.App; app.Instances > 1 || app.Workers > 0 {
		notes = append(notes, "the scenario's app.instances and app.workers were not applied; to test several instances, have get pick one of several caches")
	}
	return notes
}

// faults lists what fails the test whatever the checks allow.
func (r *run) faults() []string {
	var faults []string
	if count, first := r.clients.panics.read(); count > 0 {
		faults = append(faults, fmt.Sprintf("get panicked %s, first with: %v", units.Plural(count, "time"), first))
	}
	if stuck := r.clients.running.Load(); stuck > 0 {
		faults = append(faults, fmt.Sprintf("get still held %s, %s after the run ended; have get return when its context ends",
			units.Plural(stuck, "goroutine"), units.Duration(r.scenario.Client.Timeout)))
	}
	return faults
}
