// Package probe judges a run from its requests and its origin calls.
// It finds the herds, holds each against λ×T, and gives a verdict.
//
// A probe never asks what produced the streams, so simulated and real runs are
// judged alike. Its memory follows the keys and the work in flight, not the
// length of the run. docs/measures.md states every rule.
package probe

import (
	"strconv"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/internal/queue"
)

// Config is what a probe must know before the first record.
type Config struct {
	Duration time.Duration // of the schedule

	// Sensor names what counted the calls. If it is empty, nothing did.
	Sensor string
	// Totals, if set, takes the place of the calls, for a sensor that only counts.
	Totals *Totals
	// Real means that a pass needs evidence, as it does outside a simulation.
	Real bool
	// SeesBlocking means that each Request says whether it was blocked.
	// Otherwise the probe infers that from the times.
	SeesBlocking bool

	// T is the time of one call on an idle origin. SlowT is its 99th
	// percentile, where it varies.
	T, SlowT time.Duration
	// TTL is zero if it is not known.
	TTL time.Duration
	// Preloaded means that every key had a value at time 0.
	Preloaded bool
	// Lag is how late a request may have been sent.
	Lag time.Duration

	// KeyName names a key, and SubjectName the subject of an Unmatched call.
	// Without them, each goes by its number.
	KeyName, SubjectName func(int) string

	// Streams, if set, has an entry for each value of Request.Stream. Each is
	// judged alone too, and the run judges each key by its stream's T and TTL.
	Streams []Stream
}

// A Probe judges one run. It is a Sink, and is not safe for concurrent use.
type Probe struct {
	config Config
	pace   // of the keys that no stream has
	// memory is how long a reader is kept after its answer: the longest slack.
	memory time.Duration
	now    time.Duration

	split     *split // nil unless Config.Streams is set
	mixedTTLs bool
	// Of a stream's probe: others' requests for its keys, and all streams' calls.
	guests, callsOfRun int64

	requests                     Requests
	latency, blockedLatency, lag *histogram.Histogram
	blockedOK                    int64
	slices                       slicer

	keys     pages[key]
	subjects pages[subject]
	readers  queue.Backlog[reader]
	latest   instant
	// invalidations holds all of them, and removals those that left a key cold.
	invalidations, removals lastTimes
	hits                    pages[hits] // kept in a real run only

	// starting holds the calls of the latest instant until all its requests are
	// in, so that the order of a tie changes nothing.
	starting []Call

	closing   queue.Timed[*herd] // by the earliest time that each could close
	spare     []*herd
	early     []uint64 // scratch for earlyReaders
	load      load
	waves     waves
	ideal     ideal
	tally     tally
	evidence  evidence
	anyOnKeys bool    // some call was Matched or Assumed
	totals    *totals // nil unless Config.Totals is set

	doubts []string
}

// New returns a probe for one run.
func New(config Config) *Probe {
	config.T = max(config.T, time.Microsecond)
	config.SlowT = max(config.SlowT, config.T)
	if config.KeyName == nil {
		config.KeyName = strconv.Itoa
	}
	if config.SubjectName == nil {
		config.SubjectName = strconv.Itoa
	}
	p := &Probe{
		config:         config,
		pace:           newPace(config),
		latency:        histogram.New(),
		blockedLatency: histogram.New(),
		lag:            histogram.New(),
		slices:         newSlicer(config.Duration),
		invalidations:  lastTimes{all: longAgo},
		removals:       lastTimes{all: longAgo},
		waves:          newWaves(config.T),
	}
	p.memory = p.slack
	if len(config.Streams) > 0 {
		p.split = newSplit(config)
		p.spanStreams()
	}
	if config.Totals != nil {
		p.totals = &totals{Totals: *config.Totals, waits: newWaits(config.Duration)}
	}
	return p
}

// Request implements Sink.
func (p *Probe) Request(r Request) {
	if p.split != nil {
		p.split.request(r)
	}
	p.startCalls(r.At)
	slice := p.advance(r.At)
	p.count(&r, slice)
	if p.config.Sensor == "" {
		return
	}
	if p.totals != nil {
		p.requestInTotals(&r)
		return
	}
	p.read(&r, false)
}

// read counts a request among the readers of its key.
func (p *Probe) read(r *Request, guest bool) {
	k, pace := p.keys.at(r.Key), &p.pace
	if p.split != nil {
		pace = p.paceOf(r.Key)
	}
	p.waves.request(k, p.now)
	p.ideal.request(k, pace, p.now)
	if p.config.Real && r.Outcome == OK {
		p.hits.at(r.Key).add(*r, pace.slack)
	}
	ticket := p.addReader(k, r, guest)
	for h := k.herds; h != nil; h = h.next {
		p.arrive(h, ticket)
	}
}

func (p *Probe) count(r *Request, slice *slice) {
	if r.At != p.latest.at {
		p.latest = instant{at: r.At, before: p.requests.Scheduled}
	}
	p.requests.Scheduled++
	p.requests.Retries += int64(r.Retries)
	slice.arrivals++
	if r.Sent {
		p.requests.Sent++
		if p.config.Real {
			p.lag.Record(r.Lag)
		}
	}
	switch r.Outcome {
	case OK:
		p.requests.OK++
	case Failed:
		p.requests.Failed++
		slice.errors++
	case TimedOut:
		p.requests.TimedOut++
		slice.errors++
	case Dropped:
		p.requests.Dropped++
		return
	}
	p.latency.Record(r.End - r.At)
	slice.maxLatency = max(slice.maxLatency, r.End-r.At)
	if p.config.SeesBlocking && r.Blocked {
		p.countBlocked(r.End-r.At, r.Outcome)
	}
}

func (p *Probe) countBlocked(wait time.Duration, outcome Outcome) {
	p.blockedLatency.Record(wait)
	if outcome == OK {
		p.blockedOK++
	}
}

// Call implements Sink.
func (p *Probe) Call(c Call) {
	if p.split != nil {
		p.split.call(c)
	}
	p.startCalls(c.Start)
	p.starting = append(p.starting, c)
}

func (p *Probe) startCalls(before time.Duration) {
	if len(p.starting) == 0 || p.starting[0].Start >= before {
		return
	}
	for _, c := range p.starting {
		p.startCall(c)
	}
	p.starting = p.starting[:0]
}

func (p *Probe) startCall(c Call) {
	slice := p.advance(c.Start)
	s := p.subjects.at(c.Subject)
	if s.open == nil || !p.joins(s.open, c) {
		s.open = p.openHerd(s, c)
	}
	p.addCall(s.open, c)

	p.load.start(s, c, s.open.cold)
	p.waves.call(&p.load, p.now)
	slice.calls++
	slice.peakInFlight = max(slice.peakInFlight, p.load.inFlight())
}

// Invalidate implements Sink.
func (p *Probe) Invalidate(i Invalidation) {
	if p.split != nil {
		p.split.invalidate(i)
	}
	p.startCalls(queue.Never)
	p.advance(i.At)
	p.invalidations.add(i)
	if p.totals != nil {
		p.totals.invalidations = append(p.totals.invalidations, i)
	}
	if i.Removed {
		p.removals.add(i)
	}
	if i.Key == AllKeys {
		p.ideal.expireAll()
	} else {
		p.ideal.expire(p.keys.at(i.Key))
	}
}

// Doubt notes evidence that the run lacks, which rules out a pass. The reason
// should say what to change.
func (p *Probe) Doubt(reason string) { p.doubts = append(p.doubts, reason) }

// Interrupt notes that the run was stopped after the last record.
func (p *Probe) Interrupt() {
	p.startCalls(queue.Never)
	p.config.Duration = min(p.config.Duration, p.now)
	p.Doubt("the run was stopped at " + Seconds(p.now).String() + "; let it finish to get a verdict on all of it.")
}

// advance finishes whatever ended before now, and returns the slice that holds it.
func (p *Probe) advance(now time.Duration) *slice {
	p.now = max(p.now, now)
	for p.load.ending.NextAt() <= p.now {
		p.slices.at(max(0, p.load.ending.NextAt()-1), p.load.inFlight())
		p.load.end(p.config.Duration)
	}
	for p.closing.NextAt() < p.now {
		p.tryClosing()
	}
	p.dropReaders()
	return p.slices.at(p.now, p.load.inFlight())
}

// Finish returns the judgement. The probe must not be used again.
func (p *Probe) Finish() Report {
	p.startCalls(queue.Never)
	p.advance(max(p.config.Duration, p.load.lastEnd) - 1)
	p.now = queue.Never
	for p.load.ending.Len() > 0 {
		p.load.end(p.config.Duration)
	}
	for p.closing.Len() > 0 {
		p.tryClosing()
	}

	r := Report{
		Requests: p.requests,
		Origin:   Origin{Sensor: "none"},
		Latency:  Summarise(p.latency),
		Lag:      Summarise(p.lag),
		Timeline: p.slices.timeline(p.config.Sensor != "" && p.totals == nil),
	}
	if p.config.SeesBlocking || p.anyOnKeys {
		r.Requests.Blocked = new(p.blockedLatency.Count())
		r.BlockedLatency = Summarise(p.blockedLatency)
	}
	if p.totals != nil {
		p.finishTotals(&r)
	} else if p.config.Sensor != "" {
		r.Origin = p.origin(r.Requests)
		r.Herds = p.tally.herdsInOrder()
		r.Waves = p.waves.above(waveFactor * p.load.median(p.config.Duration))
	}
	r.Doubts = p.lackingEvidence(&r)
	r.Verdict, r.Reasons = p.judge(&r)
	if p.split != nil {
		p.finishStreams(&r)
	}
	return r
}

func (p *Probe) origin(requests Requests) Origin {
	calls := p.tally.cold.Calls + p.tally.expired.Calls
	o := Origin{
		Sensor: p.config.Sensor, Exact: true,
		Calls:           &calls,
		PeakConcurrency: new(p.load.peakInFlight), PeakRate: new(p.load.peakRate),
		T: new(Millis(p.config.T)),
	}
	p.tally.sumUp(&o)
	if ended := requests.Scheduled - requests.Dropped; ended > 0 {
		o.CallsPerRequest = new(share(calls, ended+p.guests))
		if requests.Blocked != nil {
			o.HitRate = new(share(requests.OK-p.blockedOK, ended))
		}
	}
	if p.config.TTL > 0 {
		o.IdealRefills = new(p.ideal.total())
	}
	return o
}
