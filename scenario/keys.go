package scenario

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/stampede/stampede/traffic"
)

const defaultSkew = 0.8

var picks = []string{string(traffic.Uniform), string(traffic.Zipf), string(traffic.Cycle)}

// KeyCount is the number of keys over all streams. They are numbered from 0 in
// the order of their names, with no gaps, and streams whose names overlap
// share those keys.
func (s *Scenario) KeyCount() int {
	count := 0
	for _, r := range s.keyRanges(make([]keyRange, 0, fewRanges)) {
		count += r.end - r.first
	}
	return count
}

// KeyName is the text that stands for a key in requests and reports. It is
// empty for a number outside the scenario.
func (s *Scenario) KeyName(key int) string {
	for _, r := range s.keyRanges(make([]keyRange, 0, fewRanges)) {
		if key >= 0 && key < r.end-r.first {
			return strconv.Itoa(r.first + key)
		}
		key -= r.end - r.first
	}
	return ""
}

// KeyNumber is the inverse of KeyName.
func (s *Scenario) KeyNumber(name string) (int, bool) {
	// To a cache, 07 and +7 are not the key 7.
	if name == "" || name != "0" && (name[0] < '1' || name[0] > '9') {
		return 0, false
	}
	n, err := strconv.Atoi(name)
	if err != nil {
		return 0, false
	}
	return s.numberOf(n)
}

func (s *Scenario) numberOf(name int) (int, bool) {
	before := 0
	for _, r := range s.keyRanges(make([]keyRange, 0, fewRanges)) {
		if r.first <= name && name < r.end {
			return before + name - r.first, true
		}
		before += r.end - r.first
	}
	return 0, false
}

// A keyRange is the keys named from first up to, and not including, end.
type keyRange struct{ first, end int }

// fewRanges is as many as fit on the caller's stack.
const fewRanges = 8

// keyRanges gives the names in use, in order and merged. It works them out on
// each call, since a stored copy would go stale when a field is assigned.
func (s *Scenario) keyRanges(ranges []keyRange) []keyRange {
	for i := range s.Traffic {
		keys := s.keysOf(&s.Traffic[i])
		r := keyRange{keys.First, keys.First + max(keys.Count, 1)}
		if len(ranges) == 0 || ranges[len(ranges)-1] != r {
			ranges = append(ranges, r)
		}
	}
	if len(ranges) < 2 {
		return ranges
	}
	slices.SortFunc(ranges, func(a, b keyRange) int { return cmp.Compare(a.first, b.first) })
	merged := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &merged[len(merged)-1]; r.first <= last.end {
			last.end = max(last.end, r.end)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s *Scenario) keysOf(stream *Stream) *Keys { return cmp.Or(stream.Keys, &s.Keys) }

func (s *Scenario) trafficKeys(k *Keys) traffic.Keys {
	keys := traffic.Keys{Count: k.Count, Pick: traffic.Pick(k.Pick), Skew: k.Skew}
	if first, _ := s.numberOf(k.First); first > 0 {
		keys.Number = func(rank int) int { return first + rank }
	}
	return keys
}

func (Keys) short() (string, bool) { return "count", true }

func (k Keys) applies() []string {
	if k.Pick == string(traffic.Zipf) {
		return []string{"count", "pick", "skew", "first"}
	}
	return []string{"count", "pick", "first"}
}

func (k *Keys) settle(e edit) {
	if k.Count == 0 && !e.typed("count") {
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
	c.count("count", k.Count, 1, maxKeys)
	c.count("first", k.First, 0, maxFirstKey)
	c.choice("pick", cmp.Or(k.Pick, picks[0]), picks)
	c.number("skew", k.Skew, maxSkew, "")
	if k.Pick != string(traffic.Zipf) && k.Skew != 0 {
		c.fail("skew", " applies only to pick: zipf; remove it, or change the pick")
	}
}
