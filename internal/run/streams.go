package run

import (
	"cmp"
	"slices"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// judgeStreams is judgeRun for a scenario whose streams are judged alone too. It
// gives what was seen of each.
func judgeStreams(run *result.Run, s *scenario.Scenario, requests *spool, seen sighting, interrupted bool) ([]sighting, error) {
	streams := s.JudgedStreams()
	// A statement may serve any stream, so only the shortest TTL is fair to it.
	anyStream := seen
	for _, stream := range streams {
		if stream.TTL > 0 {
			anyStream.config.TTL = min(anyStream.config.TTL, stream.TTL)
		}
	}
	if err := judgeKinds(requests, anyStream); err != nil {
		return nil, err
	}
	parts := make([]sighting, len(streams))
	for i := range streams {
		parts[i] = seen.ofStream(s, i, &streams[i])
	}
	seen.config.Streams = streams
	var err error
	if run.Report, err = judgeRecords(requests, seen, interrupted); err != nil {
		return nil, err
	}

	for i, part := range parts {
		if len(part.kinds) == 0 {
			continue
		}
		own := result.Run{Report: run.Streams[i].Report}
		if err := judgeKinds(requests.only(streams[i].Has), part); err != nil {
			return nil, err
		}
		addStatements(&own, part.kinds)
		run.Streams[i].Report = own.Report
	}
	run.FoldStreams()

	// The streams have answered for their statements, which leaves those of none.
	whole := *run
	whole.Doubts = slices.Clone(run.Doubts)
	addStatements(&whole, seen.kinds)
	run.Statements = whole.Statements
	if passes := run.Verdict == probe.Protected || run.Verdict == probe.Inconclusive; passes && whole.Verdict != probe.Protected && whole.Verdict != probe.Inconclusive {
		run.Verdict, run.Reasons = whole.Verdict, whole.Reasons
	}
	return parts, nil
}

// ofStream is what was seen of one stream's keys. It adds to the stream what the
// sensor found out: its T, its doubts, and which calls with no key are its own.
func (s sighting) ofStream(sc *scenario.Scenario, number int, stream *probe.Stream) sighting {
	if len(s.endpoints) == 0 {
		return sighting{}
	}
	endpoint := s.endpoints[sc.EndpointOf(number)]
	if !endpoint.HasKey {
		stream.Has = func(key int) bool { return key == endpoint.First }
	}
	hasEndpoint := true
	for key := endpoint.First; endpoint.HasKey && hasEndpoint && key < endpoint.First+endpoint.Count; key++ {
		hasEndpoint = stream.Has(key)
	}

	part := s.ofEndpoint(endpoint.First)
	part.config.TTL = cmp.Or(stream.TTL, s.config.TTL)
	part.invalidations = slices.DeleteFunc(slices.Clone(s.invalidations), func(i probe.Invalidation) bool {
		return i.Key != probe.AllKeys && !stream.Has(i.Key)
	})
	if hasEndpoint {
		stream.Owns = func(subject int) bool {
			return slices.ContainsFunc(part.kinds, func(k *kind) bool {
				return k.Kind == s.subjects[subject].Kind && s.soleSuspect(k, sc.EndpointOf(number))
			})
		}
	} else {
		part.narrowTo(stream.Has)
	}
	if s.config.Sensor == standInSensor {
		part.config.T = s.config.T
	}
	stream.T, stream.SlowT, stream.Doubts = part.config.T, part.config.SlowT, part.doubts[len(s.doubts):]
	return part
}

// soleSuspect reports whether a statement's calls with no key are all the endpoint's.
func (s sighting) soleSuspect(own *kind, endpoint int) bool {
	return len(s.endpoints) == 1 || slices.ContainsFunc(s.kinds, func(k *kind) bool {
		return k.Kind == own.Kind && slices.Equal(k.suspects, []int{endpoint})
	})
}

// narrowTo keeps the calls for some of an endpoint's keys, and measures T on those.
func (s *sighting) narrowTo(has func(key int) bool) {
	s.calls = slices.DeleteFunc(s.calls, func(c probe.Call) bool { return c.Match == probe.Unmatched || !has(c.Key) })
	s.kinds = slices.DeleteFunc(sortByKind(s.calls, s.subjects), func(k *kind) bool { return len(k.calls) == 0 })
	s.kinds = s.kinds[:min(len(s.kinds), maxKinds)]
	for _, k := range s.kinds {
		k.counted = true
	}
	if slowT := s.config.SlowT; len(s.kinds) > 0 {
		s.setTimes(s.kinds)
		s.config.SlowT = max(s.config.SlowT, slowT)
	}
}

// sharers lists the streams that have some key in common with one, itself included.
func sharers(s *scenario.Scenario, stream int) []int {
	var found []int
	for other := range s.Traffic {
		shares := other == stream
		for key := 0; !shares && s.EndpointOf(other) == s.EndpointOf(stream) && key < s.KeyCount(); key++ {
			shares = s.StreamHasKey(stream, key) && s.StreamHasKey(other, key)
		}
		if shares {
			found = append(found, other)
		}
	}
	return found
}

// withOnly is a copy of the scenario with some of its streams.
func withOnly(s *scenario.Scenario, streams []int) *scenario.Scenario {
	only := s.Clone()
	all := only.Traffic
	only.Traffic = nil
	for _, i := range streams {
		only.Traffic = append(only.Traffic, all[i])
	}
	return only
}
