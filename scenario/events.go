package scenario

import (
	"maps"
	"slices"

	"github.com/stampede/stampede/internal/units"
)

// eventFields gives each event's fields, besides at and do.
var eventFields = map[string][]string{
	"expire":       {"key"},
	"delete":       {"key"},
	"restart-node": {"node"},
	"add-node":     {},
	"hang-origin":  {"for"},
	"fail-origin":  {"for"},
	"crash-leader": {},
}

func (e Event) applies() []string {
	own, ok := eventFields[e.Do]
	if !ok {
		return nil
	}
	return append([]string{"at", "do"}, own...)
}

func (e *Event) settle(change edit) {
	if change.changed["do"] {
		change.displace(strayFields(e)...)
	}
}

func (s *Scenario) checkEvents(root section) {
	if !root.length("events", len(s.Events)) {
		return
	}
	kinds := slices.Sorted(maps.Keys(eventFields))
	for i, event := range s.Events {
		c := root.in(item("events", i))
		c.choice("do", event.Do, kinds)
		c.onlyApplying(event, event.Do, event.applies())
		c.require(event, "do", "at")
		if _, known := s.KeyNumber(event.Key); event.Key != "" && !known {
			c.fail("key", " is %.64q, which no stream requests; the keys run from %s to %s", event.Key, s.KeyName(0), s.KeyName(s.KeyCount()-1))
		}
		if nodes := s.nodesBefore(i); event.Node < 0 || event.Node >= nodes {
			c.fail("node", " is %d, but the cache then has %s, counted from 0", event.Node, units.Plural(int64(nodes), "node"))
		}
	}
}

// nodesBefore counts the cache's nodes when an event happens.
func (s *Scenario) nodesBefore(event int) int {
	nodes, at := s.Cache.Nodes, s.Events[event].At
	for i, other := range s.Events {
		if other.Do == "add-node" && (other.At < at || other.At == at && i < event) {
			nodes++
		}
	}
	return nodes
}
