package scenario

import (
	"cmp"
	"slices"

	"github.com/stampede/stampede/traffic"
)

const defaultSkew = 0.8

var picks = []string{string(traffic.Uniform), string(traffic.Zipf), string(traffic.Cycle)}

func (s *Scenario) keysOf(stream *Stream) *Keys { return cmp.Or(stream.Keys, &s.Keys) }

// Real reports whether the keys come from a list or a file.
func (k Keys) Real() bool { return len(k.Values) > 0 || k.File != "" }

// names gives the real keys in use. There are none until a file has been read.
func (k *Keys) names() []string {
	names := k.Values
	if k.hasRead() {
		names = k.read.names
	}
	if 0 < k.Count && k.Count < len(names) {
		return names[:k.Count]
	}
	return names
}

// A keyFile is the keys that were read from a file. Copies of a scenario share it.
type keyFile struct {
	path, column string
	names        []string
}

func (k *Keys) hasRead() bool {
	return k.read != nil && k.read.path == k.File && k.read.column == k.Column
}

func (k *Keys) source() keySource {
	if names := k.names(); len(names) > 0 {
		return keySource{count: len(names), names: &names[0]}
	}
	return keySource{first: k.First, count: max(k.Count, 1)}
}

func (k Keys) clone() Keys {
	k.Values = slices.Clone(k.Values)
	return k
}

func (s *Scenario) trafficKeys(stream int) traffic.Keys {
	k, set := s.keysOf(&s.Traffic[stream]), s.index().streams[stream].keys
	keys := traffic.Keys{Count: set.count, Pick: traffic.Pick(k.Pick), Skew: k.Skew}
	if k.Real() && k.Pick == "" {
		keys.Pick, keys.Skew = traffic.Zipf, defaultSkew
	}
	if set.first > 0 || set.listed != nil {
		keys.Number = set.at
	}
	return keys
}

func (Keys) short() (string, bool) { return "count", true }

func (k Keys) applies() []string {
	if k.Pick == string(traffic.Zipf) {
		return []string{"count", "pick", "skew", "first", "values", "file", "column"}
	}
	return []string{"count", "pick", "first", "values", "file", "column"}
}

func (k *Keys) settle(e edit) {
	if k.Count == 0 && !k.Real() && !e.typed("count") {
		k.Count = 1
	}
	if e.changed["skew"] && !e.typed("pick") {
		k.Pick = string(traffic.Zipf)
	}
	k.Pick = cmp.Or(k.Pick, string(traffic.Uniform))
	if k.Pick == string(traffic.Zipf) && k.Skew == 0 && !e.typed("skew") {
		k.Skew = defaultSkew
	}
	if e.changed["pick"] {
		e.displace(strayFields(k)...)
	}
}

func (k Keys) check(c section) {
	c.count("count", k.source().count, 1, maxKeys)
	c.count("first", k.First, 0, maxFirstKey)
	c.choice("pick", cmp.Or(k.Pick, picks[0]), picks)
	c.number("skew", k.Skew, maxSkew, "")
	if k.Pick != string(traffic.Zipf) && k.Skew != 0 {
		c.fail("skew", " applies only to pick: zipf; remove it, or change the pick")
	}
}
