package run

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stampede/stampede/probe"
)

func TestSpoolGivesBackWhatItWasGiven(t *testing.T) {
	s, err := newSpool()
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	random := rand.New(rand.NewPCG(1, 2))
	var want, got []probe.Request
	var at time.Duration
	for range 20000 {
		at += time.Duration(random.Int64N(int64(time.Second)))
		r := probe.Request{
			At: at, End: at + time.Duration(random.Int64N(int64(time.Hour))), Lag: time.Duration(random.Int64N(1e6)),
			Key: random.IntN(1e7), Stream: random.Int32N(100), Retries: uint16(random.IntN(math.MaxUint16 + 1)),
			Outcome: probe.Outcome(random.IntN(4)), Sent: random.IntN(2) == 0,
			Blocked: random.IntN(2) == 0, Called: random.IntN(2) == 0, CacheStatus: uint8(random.IntN(256)),
		}
		want = append(want, r)
		s.add(r)
	}
	if err := s.each(func(r probe.Request) { got = append(got, r) }); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(got, want) {
		t.Error("the records changed")
	}
}
