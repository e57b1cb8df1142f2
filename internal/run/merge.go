package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/internal/queue"
	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/sensor"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
	"github.com/stampede/stampede/traffic"
)

// Merge judges a run from the results of its shards, in any order. It puts their
// requests back into one schedule, and has the probe judge that against one
// shard's reading of the sensor. The result is partial if a shard is missing,
// was stopped or has a damaged record. Checks are the caller's to apply.
//
// A result that does not belong with the others gives a [*MismatchError].
func Merge(ctx context.Context, results []*result.Result) (*result.Result, error) {
	m, err := gather(ctx, results)
	if err != nil {
		return nil, err
	}
	requests, err := newSpool()
	if err != nil {
		return nil, err
	}
	defer requests.close()
	lag, pauses, err := m.interleave(ctx, requests)
	if err != nil {
		return nil, err
	}

	r := m.header()
	c := &targetColumn{column: column{run: m.blankRun()}, keys: m.keys()}
	seen := m.sighting(c.keys)
	m.account(r, &seen)
	seen.config.Real, seen.config.Lag, seen.config.Pauses = true, seen.config.Lag+lag, pauses
	// The model's endpoints would set its streams apart where the scenario's are not.
	judged := m.model
	if r.Scenario.StreamNames() == nil {
		judged = r.Scenario
	}
	stopped := !slices.ContainsFunc(m.shards, func(s *shardPart) bool { return !s.Partial })
	if err := c.judge(judged, requests, seen, stopped); err != nil {
		return nil, err
	}
	if err := c.amend(seen, requests); err != nil {
		return nil, err
	}
	if m.model.Replays() {
		c.doubtMissedCrowd(ctx, m.model)
	}
	c.diagnose(ctx, m.model)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	r.Runs = []result.Run{c.run}
	return r, nil
}

// A merger holds shards that belong together.
type merger struct {
	count  int
	shards []*shardPart // by index
	// unusable says why a shard that was given is left out, by index.
	unusable map[int]error
	// model has the run's schedule and key numbers, and needs none of its files.
	model *scenario.Scenario
	names map[int]string
}

// A shardPart is one shard's result, with its witness unpacked.
type shardPart struct {
	*result.Result
	*witness
	given int // its place among the results
	// behind is how long after the earliest shard's its time 0 came.
	behind    time.Duration
	lastReply time.Duration
}

func (s *shardPart) run() *result.Run { return &s.Runs[0] }

func numberedName(key int) string { return strconv.Itoa(key) }

func (m *merger) keyName(key int) string { return cmp.Or(m.names[key], numberedName(key)) }

func (m *merger) keys() sensor.Keys {
	s, keyed := m.model, m.shards[0].Keyed
	keys := sensor.Keys{Count: s.KeyCount(), HasKey: len(keyed) > 1 || keyed[0], Endpoints: make([]sensor.Endpoint, len(keyed))}
	for number := range keys.Endpoints {
		e := &keys.Endpoints[number]
		e.First, e.Count = endpointKeys(s, number)
		e.HasKey = keyed[number]
	}
	for i, stream := range m.shards[0].Scenario.Traffic {
		if e := &keys.Endpoints[s.EndpointOf(i)]; stream.Name != "" {
			e.Streams = append(e.Streams, stream.Name)
		}
	}
	return keys
}

// interleave spools all requests in the schedule's order. It gives their lag at
// p99, and the times when any shard was behind.
func (m *merger) interleave(ctx context.Context, into *spool) (time.Duration, probe.Pauses, error) {
	var pauses probe.Pauses
	var due queue.Timed[int] // the shards, by their next request
	readers := make([]*unpacker, len(m.shards))
	for i, s := range m.shards {
		var err error
		if readers[i], err = newUnpacker(s.Record.Requests); err != nil {
			return 0, pauses, err
		}
		if readers[i].next() == nil {
			due.Push(readers[i].request.At, i)
		}
	}
	lag, relog := histogram.New(), m.model.Relog()
	for n := 0; due.NextAt() != queue.Never; n++ {
		if n%packedBlock == 0 && ctx.Err() != nil {
			return 0, pauses, ctx.Err()
		}
		_, i := due.Pop()
		r := readers[i].request
		pauses.Add(r)
		if r.Sent {
			lag.Record(r.Lag)
		}
		into.add(r)
		relog(traffic.Arrival{At: r.At, Key: r.Key, Stream: int(r.Stream)})
		if err := readers[i].next(); err == nil {
			due.Push(readers[i].request.At, i)
		} else if !errors.Is(err, io.EOF) {
			return 0, pauses, fmt.Errorf("shard %d: %w", m.shards[i].Shard.Index, err)
		}
	}
	return lag.Quantile(99), pauses, nil
}

// header is the result, less its run.
func (m *merger) header() *result.Result {
	first := m.shards[0]
	r := &result.Result{
		Format: result.Format, Version: first.Version, StartedAt: first.StartedAt,
		Scenario: first.Scenario.Clone(), Plan: first.Plan, TTLAssumed: first.TTLAssumed,
	}
	for _, s := range m.shards {
		for _, check := range s.Scenario.Checks {
			if !slices.Contains(r.Scenario.Checks, check) {
				r.Scenario.Checks = append(r.Scenario.Checks, check)
			}
		}
		if s.StartedAt.Before(r.StartedAt) {
			r.StartedAt = s.StartedAt
		}
		if s.Aborted != nil && (r.Aborted == nil || s.Aborted.At < r.Aborted.At) {
			r.Aborted = new(*s.Aborted)
			r.Aborted.Reason = fmt.Sprintf("in shard %d, %s", s.Shard.Index, s.Aborted.Reason)
		}
	}
	return r
}

// blankRun has all that the probe does not give.
func (m *merger) blankRun() result.Run {
	first := m.shards[0].run()
	run := result.Run{Name: first.Name, Kind: first.Kind, Target: first.Target, Start: m.start()}
	if m.shards[0].Shard.Index == 0 { // no other primes, or fires events
		run.Prime, run.Events = first.Prime, first.Events
	}
	sum := &result.Replies{Statuses: map[int]int64{}, Failures: map[string]int64{}, Shortages: map[string]int64{}, Driver: first.Replies.Driver}
	for _, s := range m.shards {
		own := s.run().Replies
		addCounts(sum.Statuses, own.Statuses)
		addCounts(sum.Failures, own.Failures)
		addCounts(sum.Shortages, own.Shortages)
		sum.Loops, sum.Connections, sum.Redirects = sum.Loops+own.Loops, sum.Connections+own.Connections, sum.Redirects+own.Redirects
		for _, note := range own.Notes {
			if !slices.Contains(sum.Notes, note) {
				sum.Notes = append(sum.Notes, note)
			}
		}
	}
	run.Replies = sum
	return run
}

func addCounts[K comparable](sum, more map[K]int64) {
	for key, count := range more {
		sum[key] += count
	}
}

// reader is the shard that read the sensor last, and so saw the most. It is nil
// if none could.
func (m *merger) reader() (last *shardPart) {
	for _, s := range m.shards {
		if s.Watch != nil && s.Watch.Lost == nil && (last == nil || s.behind+s.Watch.Until > last.behind+last.Watch.Until) {
			last = s
		}
	}
	return last
}

// sighting is what the sensor saw, counted once and timed from the earliest
// shard's start, with what shard 0 did to the cache.
func (m *merger) sighting(keys sensor.Keys) sighting {
	first, reader := m.shards[0], m.reader()
	var seen sighting
	if reader == nil {
		seen = m.unwatched(keys)
	} else {
		seen = m.readBy(reader, keys)
	}
	seen.config.KeyName = m.keyName
	if first.Shard.Index != 0 {
		return seen
	}
	for _, doubt := range first.Doubts {
		if !slices.Contains(seen.doubts, doubt) {
			seen.doubts = append(seen.doubts, doubt)
		}
	}
	seen.config.Preloaded = first.Preloaded
	for _, i := range first.Invalidations {
		// The time of an event is on its shard's clock, and that of a call on the earliest.
		if i.At > 0 {
			i.At += first.behind
		}
		seen.invalidations = append(seen.invalidations, i)
	}
	for _, r := range first.Removals {
		seen.removals = append(seen.removals, stroke{key: r.Key, begin: r.Begin + first.behind, end: r.End + first.behind})
	}
	seen.markRemoved()
	return seen
}

func (m *merger) unwatched(keys sensor.Keys) sighting {
	for _, s := range m.shards {
		if s.Watch != nil {
			return sightLost(m.model, s.Watch.Sensor, s.Watch.Lost...)
		}
	}
	return sightNothing(m.model, keys, m.keyName)
}

func (m *merger) readBy(reader *shardPart, keys sensor.Keys) (seen sighting) {
	w := reader.Watch
	if w.Totals != nil {
		seen = sightTotals(m.model, w.Sensor, *w.Totals, nil)
	} else {
		zero := w.Lead - reader.behind
		seen = sightMatched(m.model, w.Sensor, w.Counted.since(zero, w.Uncertainty), w.Others.since(zero, w.Uncertainty), keys.Endpoints)
	}
	seen.config.TTL, seen.config.Lag, seen.doubts = w.TTL, w.Uncertainty, slices.Clone(reader.Doubts)

	exact := w.Exact
	if w.Zero != nil && reader.behind > w.Lead {
		exact = false // it missed the first calls, and the skew is stated
	}
	for _, s := range m.shards {
		if s.behind+s.lastReply > reader.behind+w.Until {
			exact = false
			seen.doubts = append(seen.doubts, fmt.Sprintf("shard %d was still sending or waiting when the %s was last read, so calls may be missing; give every shard the sensor.", s.Shard.Index, w.Sensor))
			break
		}
	}
	if !exact {
		seen.amend = markInexact
	}
	return seen
}
