package traffic

import (
	"slices"
	"testing"
	"time"
)

func TestReplay(t *testing.T) {
	const s = time.Second
	recorded := Replay{At: []time.Duration{0, 0, 0, 4 * s}, Rank: []int32{1, 1, 0, 1}, Variant: []uint8{0, 1, 0, 0}, Speed: 2}
	even := recorded
	even.Even = true
	keys := Keys{Count: 2, Pick: Cycle, Number: func(rank int) int { return 10 + rank }}
	for name, c := range map[string]struct {
		stream Stream
		want   []Arrival
	}{
		"whole": {Stream{Shape: recorded}, []Arrival{{Key: 1}, {Key: 1, Variant: 1}, {}, {At: 2 * s, Key: 1}}},
		"late":  {Stream{Shape: recorded, Keys: keys, From: 2 * s}, []Arrival{{At: 2 * s, Key: 11}, {At: 2 * s, Key: 11, Variant: 1}, {At: 2 * s, Key: 10}}},
		"even":  {Stream{Shape: even, Keys: keys}, []Arrival{{Key: 10}, {At: s, Key: 11, Variant: 1}, {At: 2 * s, Key: 10}, {At: 3 * s, Key: 11}}},
	} {
		schedule := Schedule{Duration: 4 * s, Streams: []Stream{c.stream}}
		var got []Arrival
		for cursor := schedule.Open(); ; {
			a, ok := cursor.Next()
			if !ok {
				break
			}
			got = append(got, a)
		}
		if !slices.Equal(got, c.want) || schedule.Expected() != float64(len(got)) {
			t.Errorf("%s: got %v with %g expected, want %v", name, got, schedule.Expected(), c.want)
		}
	}
}
