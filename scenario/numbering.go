package scenario

import (
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/stampede/stampede/internal/accesslog"
	"github.com/stampede/stampede/traffic"
)

// A Numbering says which keys each stream has, by number. It holds no name, so
// it stands in for key files, logs and requests where those cannot follow.
type Numbering []StreamNumbering

// A StreamNumbering is one stream's part of a [Numbering].
type StreamNumbering struct {
	Endpoint int `json:"endpoint"`
	// Runs lists its keys, hottest first, each run as a first key and a count.
	Runs [][2]int `json:"runs"`
	// Real means that they came from a list or a file, and Logged from a log.
	Real   bool `json:"real,omitempty"`
	Logged bool `json:"logged,omitempty"`
}

// Numbering describes the keys of a valid scenario.
func (s *Scenario) Numbering() Numbering {
	var numbering Numbering
	for _, stream := range s.index().streams {
		n := StreamNumbering{Endpoint: stream.endpoint, Real: stream.source.names != nil, Logged: stream.source.log != nil}
		for rank := range stream.keys.count {
			if key, last := stream.keys.at(rank), len(n.Runs)-1; last >= 0 && key == n.Runs[last][0]+n.Runs[last][1] {
				n.Runs[last][1]++
			} else {
				n.Runs = append(n.Runs, [2]int{key, 1})
			}
		}
		numbering = append(numbering, n)
	}
	return numbering
}

func (n StreamNumbering) fits() bool {
	total := 0
	for _, run := range n.Runs {
		if total += run[1]; run[0] < 0 || run[1] < 1 || max(run[0], run[1], total) > maxKeys {
			return false
		}
	}
	return total > 0
}

// names gives the stream's keys, hottest first.
func (n StreamNumbering) names(name func(key int) string) (names []string) {
	for _, run := range n.Runs {
		for key := range run[1] {
			names = append(names, name(run[0]+key))
		}
	}
	return names
}

var errNumbering = errors.New("its keys do not fit its scenario")

// Renumbered is a copy of a saved scenario that has the schedule and the key
// numbers of the original, and needs none of its files. It can be simulated, but
// not sent. Its replay streams are empty until [Scenario.Relog] fills them.
// loggedName names a key of a log, uniquely and from a slash.
func (s *Scenario) Renumbered(numbering Numbering, loggedName func(key int) string) (*Scenario, error) {
	if len(numbering) != len(s.Traffic) || slices.ContainsFunc(numbering, func(n StreamNumbering) bool { return !n.fits() }) {
		return nil, errNumbering
	}
	c := s.Clone()
	c.Keys, c.Request = Default().Keys, Default().Request
	names := s.StreamNames()
	for i, n := range numbering {
		stream, was := &c.Traffic[i], s.keysOf(&s.Traffic[i])
		stream.Keys, stream.Request = nil, nil
		if names != nil {
			stream.Name = names[i]
		}
		if stream.Replays() {
			stream.log = &replayedLog{Trace: &accesslog.Trace{HasPaths: n.Logged}}
			stream.log.sorted, stream.Speed = sync.OnceValue(stream.log.sortKeys), 1
		}
		if n.Endpoint > 0 {
			stream.Request = &Request{Headers: map[string]string{"Endpoint": strconv.Itoa(n.Endpoint)}}
		}
		// Keys that are named by their numbers come out in the same order.
		switch {
		case n.Logged && stream.Replays():
			stream.log.Targets = accesslog.TargetsOf(n.names(loggedName))
		case n.Real:
			stream.Keys = &Keys{Values: n.names(strconv.Itoa), Pick: was.Pick, Skew: was.Skew}
		default:
			stream.Keys = &Keys{First: n.Runs[0][0], Count: n.Runs[0][1], Pick: was.Pick, Skew: was.Skew}
		}
	}
	if !slices.ContainsFunc(s.Traffic, func(stream Stream) bool { return stream.Keys != nil }) &&
		!slices.ContainsFunc(numbering, func(n StreamNumbering) bool { return n.Logged || n.Endpoint > 0 }) {
		c.Keys = *c.Traffic[0].Keys // they are the scenario's, as they were
		for i := range c.Traffic {
			c.Traffic[i].Keys = nil
		}
	}
	if !slices.EqualFunc(c.Numbering(), numbering, func(a, b StreamNumbering) bool { return a.Endpoint == b.Endpoint && slices.Equal(a.Runs, b.Runs) }) {
		return nil, errNumbering
	}
	return c, nil
}

// Relog gives a function that takes a run's arrivals, in order, and makes them
// the logs of the replay streams of a [Scenario.Renumbered] copy.
func (s *Scenario) Relog() func(traffic.Arrival) {
	streams, ranks := s.index().streams, make([]map[int]int32, len(s.Traffic))
	for i, stream := range streams {
		if s.Traffic[i].SendsLoggedURIs() && stream.keys.listed != nil {
			ranks[i] = make(map[int]int32, stream.keys.count)
			for rank, key := range stream.keys.listed {
				ranks[i][int(key)] = int32(rank)
			}
		}
	}
	return func(a traffic.Arrival) {
		stream := &s.Traffic[a.Stream]
		if !stream.Replays() {
			return
		}
		rank, log := int32(a.Key-streams[a.Stream].keys.first), stream.log
		if ranks[a.Stream] != nil {
			rank = ranks[a.Stream][a.Key]
		}
		log.At = append(log.At, max(0, a.At-stream.From))
		log.Key, log.Method = append(log.Key, rank), append(log.Method, 0)
	}
}
