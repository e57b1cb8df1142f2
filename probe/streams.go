package probe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// A Stream is a part of the traffic that is judged alone, as well as in the run.
//
// Its requests and latency are its own. Its calls, herds and verdict are those
// of its keys, whichever stream asked for them.
type Stream struct {
	Name string
	// Has reports whether the stream draws the key. It is asked once for each.
	Has func(key int) bool
	// Owns, if set, reports whether the Unmatched calls of a subject are known to
	// be this stream's.
	Owns func(subject int) bool
	// T, SlowT and TTL are as in Config, which stands in for any that is zero.
	T, SlowT, TTL time.Duration
	// Doubts is evidence that this stream alone lacks, as Probe.Doubt takes it.
	Doubts []string
}

// A StreamReport is the judgement of one Stream.
type StreamReport struct {
	Name string `json:"name"`
	// TTL is nil if it is not known.
	TTL *Millis `json:"ttl_ms"`
	// SharesKeys means that other streams asked for its keys too.
	SharesKeys bool `json:"shares_keys"`
	// SlowedBy names another stream, if this one started no herd and was
	// slow mostly while that one crowded the origin.
	SlowedBy string `json:"slowed_by,omitempty"`
	// UntiedCalls counts the run's calls that were tied to no stream, and so may
	// be missing from this one's figures.
	UntiedCalls int64 `json:"untied_calls"`
	Report
}

// A part is the probe of one stream.
type part struct {
	*Probe
	Stream
	number int32
}

// split hands each record to the streams that have its key.
type split struct {
	parts []*part
	// Keys with the same streams share a group. groupOf holds its index plus 1.
	groups  [][]*part
	byParts map[string]int32
	groupOf pages[int32]
	scratch []byte
	owners  map[int][]*part // by subject, of Unmatched calls
	untied  Refills         // the herds that no stream owns
}

func newSplit(config Config) *split {
	s := &split{byParts: map[string]int32{}, owners: map[int][]*part{}}
	for i, stream := range config.Streams {
		own := config
		own.Streams, own.Totals = nil, nil
		own.TTL = cmp.Or(stream.TTL, config.TTL)
		if stream.T > 0 {
			own.T, own.SlowT = stream.T, stream.SlowT
		}
		if config.Totals != nil {
			own.Sensor = ""
		}
		s.parts = append(s.parts, &part{Probe: New(own), Stream: stream, number: int32(i)})
		s.parts[i].doubts = slices.Clone(stream.Doubts)
		s.parts[i].lens = newLens(Config{}) // the whole run has the close-up
	}
	return s
}

// of gives the streams that have the key.
func (s *split) of(key int) []*part {
	group := s.groupOf.at(key)
	if *group == 0 {
		s.scratch = s.scratch[:0]
		for _, part := range s.parts {
			s.scratch = append(s.scratch, 0)
			if part.Has(key) {
				s.scratch[part.number] = 1
			}
		}
		if *group = s.byParts[string(s.scratch)]; *group == 0 {
			s.groups = append(s.groups, slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return s.scratch[p.number] == 0 }))
			*group = int32(len(s.groups))
			s.byParts[string(s.scratch)] = *group
		}
	}
	return s.groups[*group-1]
}

func (s *split) request(r Request) {
	for _, part := range s.of(r.Key) {
		if part.number != r.Stream {
			part.guest(r)
		}
	}
	if r.Stream >= 0 && int(r.Stream) < len(s.parts) {
		s.parts[r.Stream].Request(r)
	}
}

func (s *split) call(c Call) {
	for _, part := range s.served(c) {
		part.Call(c)
	}
}

// served gives the streams that a call is for.
func (s *split) served(c Call) []*part {
	if c.Match != Unmatched {
		return s.of(c.Key)
	}
	owners, asked := s.owners[c.Subject]
	if !asked {
		owners = slices.DeleteFunc(slices.Clone(s.parts), func(p *part) bool { return p.Owns == nil || !p.Owns(c.Subject) })
		s.owners[c.Subject] = owners
	}
	return owners
}

func (s *split) invalidate(i Invalidation) {
	parts := s.parts
	if i.Key != AllKeys {
		parts = s.of(i.Key)
	}
	for _, part := range parts {
		part.Invalidate(i)
	}
}

// guest takes another stream's request for one of this stream's keys. It is
// part of the crowd, but not of the stream's requests or latency.
func (p *Probe) guest(r Request) {
	p.startCalls(r.At)
	p.advance(r.At)
	if r.Outcome != Dropped {
		p.guests++
	}
	if p.config.Sensor != "" {
		p.read(&r, true)
	}
}

// owner names the only stream that has the key, if that tells it from another.
func (s *split) owner(key int) string {
	if s == nil || len(s.parts) < 2 || len(s.of(key)) != 1 {
		return ""
	}
	return s.of(key)[0].Name
}

// spanStreams gives the run what must cover all of its streams.
func (p *Probe) spanStreams() {
	p.config.TTL = p.split.parts[0].config.TTL
	known := true
	for _, part := range p.split.parts {
		p.memory, p.stallLimit = max(p.memory, part.slack), max(p.stallLimit, part.stallLimit)
		p.mixedTTLs = p.mixedTTLs || part.ttl != p.config.TTL
		p.config.TTL, known = max(p.config.TTL, part.ttl), known && part.ttl > 0
	}
	if !known {
		p.config.TTL = 0
	}
}

// finishStreams judges each stream, and has the run answer for all of them.
func (p *Probe) finishStreams(r *Report) {
	untied := p.untiedDoubt()
	for _, part := range p.split.parts {
		part.doubts = slices.Concat(p.doubts, part.doubts, untied)
		part.config.Duration = p.config.Duration
		if r.Origin.Calls != nil {
			part.callsOfRun = *r.Origin.Calls
		}
		if part.requests.Scheduled == 0 {
			part.Doubt("it had no requests; raise its rate, or check its from and until.")
		}
		report := StreamReport{Name: part.Name, Report: part.Finish(), SharesKeys: part.guests > 0, UntiedCalls: p.split.untied.Calls}
		if part.ttl > 0 {
			report.TTL = new(Millis(part.ttl))
		}
		if p.totals != nil {
			p.shareTotals(r, part, &report.Report)
		}
		r.Streams = append(r.Streams, report)
	}
	p.blame(r.Streams)
	r.FoldStreams()
}

// untiedExcess is the calls for each refill past which unmatched calls are herds.
const untiedExcess = 1.2

// untiedDoubt keeps a stream from passing on its good calls while its bad ones
// go by another name.
func (p *Probe) untiedDoubt() []string {
	untied := p.split.untied
	if share(untied.Calls, untied.Count) <= untiedExcess && untied.Largest < leakAmplification {
		return nil
	}
	return []string{fmt.Sprintf("%s, in herds of up to %s, could be tied to no stream, and may be any stream's; leave them out with --origin-match, or give each stream keys of its own.",
		units.Plural(untied.Calls, "call"), units.Count(untied.Largest))}
}

// shareTotals gives a count to a stream only if all of it is for that stream's keys.
func (p *Probe) shareTotals(run *Report, part *part, r *Report) {
	r.Origin.Sensor, r.Origin.Totals = run.Origin.Sensor, true
	r.Doubts = append(slices.Clone(part.doubts),
		fmt.Sprintf("the %s gives totals, which cannot tell one stream's calls from another's; use --tap, or run one stream at a time.", run.Origin.Sensor))
	verdict, reasons := Inconclusive, r.Doubts
	if own := r.Requests.Scheduled - r.Requests.Dropped; own > 0 && own+part.guests == run.Requests.Scheduled-run.Requests.Dropped {
		r.Origin, r.Herds, r.Waves, r.Doubts = run.Origin, run.Herds, run.Waves, slices.Concat(run.Doubts, part.Doubts)
		if verdict, reasons = run.Verdict, run.Reasons; verdict == Protected && len(r.Doubts) > 0 {
			verdict, reasons = Inconclusive, r.Doubts
		}
	}
	if !r.Verdict.worseThan(verdict) || r.Verdict == Inconclusive {
		r.Verdict, r.Reasons = verdict, reasons
	}
}

func (v Verdict) worseThan(other Verdict) bool {
	order := []Verdict{Stampede, Stalled, Leaking, Inconclusive, Protected}
	return slices.Index(order, v) < slices.Index(order, other)
}

// FoldStreams gives the run its streams' doubts, and a verdict no better than
// the worst of theirs. Finish does that; call it again after changing a stream.
func (r *Report) FoldStreams() {
	var doubts []string
	doubters := map[string][]string{}
	for i := range r.Streams {
		stream := &r.Streams[i]
		for _, doubt := range stream.Doubts {
			if doubters[doubt] == nil {
				doubts = append(doubts, doubt)
			}
			doubters[doubt] = append(doubters[doubt], stream.Name)
		}
		if stream.Verdict.worseThan(r.Verdict) {
			r.Verdict, r.Reasons = stream.Verdict, nil
			for _, reason := range stream.Reasons {
				r.Reasons = append(r.Reasons, inStreams(reason, stream.Name))
			}
		}
	}
	for _, doubt := range doubts {
		if named := inStreams(doubt, doubters[doubt]...); !slices.Contains(r.Doubts, doubt) && !slices.Contains(r.Doubts, named) {
			r.Doubts = append(slices.Clip(r.Doubts), named)
		}
	}
	if r.Verdict == Inconclusive {
		r.Reasons = r.Doubts
	}
}

func inStreams(sentence string, names ...string) string {
	text := "in stream " + names[0]
	if len(names) > 1 {
		text = "in streams " + names[0]
		for _, name := range names[1 : len(names)-1] {
			text += ", " + name
		}
		text += " and " + names[len(names)-1]
	}
	return text + ", " + sentence
}
