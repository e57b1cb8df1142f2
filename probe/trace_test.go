package probe

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	ms  = time.Millisecond
	sec = time.Second

	// The usual case is 500/s on one key, so λ×T is 100.
	usualRate = 500
	usualT    = 200 * ms
	usualTTL  = 5 * sec
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

// poisson is traffic from time 0, on keys picked uniformly from first on.
func poisson(rate float64, duration time.Duration, first, keys int) []Request {
	random := seeded(uint64(first) + 1)
	arrivals := make([]Request, 0, int(1.05*rate*duration.Seconds()))
	for at := time.Duration(0); at < duration; at += 1 + time.Duration(random.ExpFloat64()/rate*float64(sec)) {
		arrivals = append(arrivals, Request{At: at, Key: first + random.IntN(keys)})
	}
	return arrivals
}

func hotKey(duration time.Duration) []Request { return poisson(usualRate, duration, 0, 1) }

func burst(at time.Duration, size int) []Request { return slices.Repeat([]Request{{At: at}}, size) }

func merged(streams ...[]Request) []Request {
	all := slices.Concat(streams...)
	slices.SortStableFunc(all, func(a, b Request) int { return cmp.Compare(a.At, b.At) })
	return all
}

// A cache turns arrivals into a trace. The zero value is naive and warm, with
// the usual T and TTL.
type cache struct {
	coalesce      bool // readers who miss share a call
	stale         bool // an expired value is served while one call replaces it
	serial        bool // calls take turns, with no second look
	storesNothing bool
	cold          bool

	ttl, jitter time.Duration
	write       time.Duration // from a call's end until its value can be read
	instances   int           // each with values of its own
	staggered   bool          // values start at random ages
	origin      func(start time.Duration) (took time.Duration, failed bool)
	purges      []time.Duration
	seed        uint64
}

type entry struct {
	held    bool
	expires time.Duration
	pending []Call // whose values have yet to be written
}

func (c cache) serve(duration time.Duration, arrivals []Request) *trace {
	c.ttl = cmp.Or(c.ttl, usualTTL)
	tr := &trace{config: Config{Duration: duration, Sensor: "sensor", T: usualT, TTL: c.ttl}, warm: !c.cold}
	tr.requests = make([]Request, 0, len(arrivals))
	random, entries := seeded(c.seed+1000), map[[2]int]*entry{}
	lifetime := func() time.Duration { return c.ttl + time.Duration((2*random.Float64()-1)*float64(c.jitter)) }
	for _, r := range arrivals {
		if len(c.purges) > 0 && c.purges[0] <= r.At {
			tr.invalidations = append(tr.invalidations, Invalidation{At: c.purges[0], Key: AllKeys, Removed: true})
			c.purges, c.cold = c.purges[1:], true
			clear(entries)
		}
		place := [2]int{random.IntN(max(1, c.instances)), r.Key}
		e := entries[place]
		if e == nil {
			e = &entry{held: !c.cold && !c.storesNothing, expires: lifetime()}
			if c.staggered {
				e.expires = time.Duration(random.Float64() * float64(c.ttl))
			}
			entries[place] = e
		}
		e.pending = slices.DeleteFunc(e.pending, func(call Call) bool {
			written := call.End+c.write <= r.At
			if written && !call.Failed && !c.storesNothing {
				e.held, e.expires = true, call.End+lifetime()
			}
			return written
		})
		tr.requests = append(tr.requests, c.read(tr, e, r))
	}
	return tr
}

func (c cache) read(tr *trace, e *entry, r Request) Request {
	r.End, r.Sent = r.At, true
	if e.held && r.At < e.expires {
		return r
	}
	calls := len(e.pending) == 0 || !c.coalesce && !c.stale
	if calls {
		call := Call{Start: r.At, Subject: r.Key, Key: r.Key, Cold: !e.held}
		if c.serial && len(e.pending) > 0 {
			call.Start = e.pending[len(e.pending)-1].End
		}
		took := usualT
		if c.origin != nil {
			took, call.Failed = c.origin(call.Start)
		}
		call.End = call.Start + took
		e.pending, tr.calls = append(e.pending, call), append(tr.calls, call)
	}
	if c.stale && e.held {
		return r
	}
	awaited := e.pending[len(e.pending)-1]
	r.End, r.Blocked, r.Called = awaited.End+c.write, true, calls
	if awaited.Failed {
		r.Outcome = Failed
	}
	return r
}

func (c cache) hotKey(duration time.Duration) *trace { return c.serve(duration, hotKey(duration)) }

// lognormal has the usual T as its median, and lognormalP99 as its p99.
func lognormal() func(time.Duration) (time.Duration, bool) {
	random, sigma := seeded(7), math.Log(float64(lognormalP99)/float64(usualT))/2.326
	return func(time.Duration) (time.Duration, bool) {
		return time.Duration(float64(usualT) * math.Exp(sigma*random.NormFloat64())), false
	}
}

const lognormalP99 = 900 * ms

// A trace is what happened in a run, as seen from inside the cache.
type trace struct {
	config        Config
	warm          bool
	requests      []Request
	calls         []Call
	invalidations []Invalidation
}

func (tr *trace) with(change func(*Config)) *trace {
	change(&tr.config)
	return tr
}

func unknownTTL(c *Config) { c.TTL = 0 }

// simulated judges the trace as the simulator would give it.
func (tr *trace) simulated() Report {
	config := tr.config
	config.SeesBlocking, config.Preloaded = true, tr.warm
	return feed(config, tr.requests, tr.calls, tr.invalidations, false).Finish()
}

// real judges the trace as it looks from outside: requests leave late, calls
// trail them, answers trail the fill, and nothing says who was blocked.
func (tr *trace) real() Report {
	config, random := tr.config, seeded(3)
	config.Real, config.Lag = true, 200*time.Microsecond
	upTo := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	requests, calls := slices.Clone(tr.requests), slices.Clone(tr.calls)
	for i := range requests {
		r := &requests[i]
		r.Lag += upTo(config.Lag)
		r.End += ms + upTo(ms)
		r.Blocked, r.Called = false, false
	}
	for i := range calls {
		c, delay := &calls[i], config.Lag+upTo(ms/2)
		c.Start, c.End, c.Cold = c.Start+delay, c.End+delay, false
	}
	return feed(config, requests, calls, tr.invalidations, false).Finish()
}

// bothWays runs a check on the trace as a simulated run and as a real one.
func (tr *trace) bothWays(t *testing.T, check func(*testing.T, Report)) {
	t.Helper()
	t.Run("simulated", func(t *testing.T) { check(t, tr.simulated()) })
	t.Run("real", func(t *testing.T) { check(t, tr.real()) })
}

// feed gives a probe the records in time order. The requests are sorted already.
func feed(config Config, requests []Request, calls []Call, invalidations []Invalidation, callsFirstOnTies bool) *Probe {
	p := New(config)
	calls = slices.Clone(calls)
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(a.Start, b.Start) })
	callsBefore := func(at time.Duration) {
		for ; len(calls) > 0 && calls[0].Start < at; calls = calls[1:] {
			p.Call(calls[0])
		}
	}
	for _, r := range requests {
		for ; len(invalidations) > 0 && invalidations[0].At <= r.At; invalidations = invalidations[1:] {
			callsBefore(invalidations[0].At)
			p.Invalidate(invalidations[0])
		}
		if callsBefore(r.At); callsFirstOnTies {
			callsBefore(r.At + 1)
		}
		p.Request(r)
	}
	callsBefore(math.MaxInt64)
	return p
}

func wantVerdict(t *testing.T, r Report, want Verdict, because string) {
	t.Helper()
	if r.Verdict != want || !strings.Contains(strings.Join(r.Reasons, " "), because) {
		t.Errorf("got %s %q, want %s because of %q", r.Verdict, r.Reasons, want, because)
	}
}

func verdictIs(want Verdict, because string) func(*testing.T, Report) {
	return func(t *testing.T, r Report) {
		t.Helper()
		wantVerdict(t, r, want, because)
	}
}

func wantNoPass(t *testing.T, r Report) {
	t.Helper()
	if r.Verdict == Protected {
		t.Errorf("a false pass: %q", r.Reasons)
	}
}

func wantBetween[N int | int64 | float64 | Millis | Seconds](t *testing.T, what string, got, least, most N) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s is %v, want %v to %v", what, got, least, most)
	}
}

func wantEqual[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %+v, want %+v", what, got, want)
	}
}
