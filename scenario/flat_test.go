package scenario_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stampede/stampede/scenario"
	"github.com/stampede/stampede/scenarios"
)

func TestFlatKeepsTheRequestsAndSpreadsThem(t *testing.T) {
	for _, name := range scenarios.Names() {
		s, err := scenario.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		flat, err := s.Flat(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		// As it is saved, it must give the same arrivals.
		saved, _ := json.Marshal(flat)
		if flat, err = scenario.Parse(name, saved); err == nil {
			err = flat.Validate()
		}
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		before, _ := s.Schedule().Plan(t.Context())
		after, _ := flat.Schedule().Plan(t.Context())
		mean := float64(before.Requests) / s.Duration.Seconds()
		if after.Requests != before.Requests || float64(after.PeakRate) > mean+float64(len(flat.Traffic)) {
			t.Errorf("%s: %+v became %+v", name, before, after)
		}
		if len(flat.Traffic) > 1 {
			continue
		}
		reads := make([]int, flat.KeyCount())
		cursor := flat.Schedule().Open()
		for a, ok := cursor.Next(); ok; a, ok = cursor.Next() {
			reads[a.Key]++
		}
		if least, most := slices.Min(reads), slices.Max(reads); most > least+1 {
			t.Errorf("%s: keys are read from %d to %d times", name, least, most)
		}
	}
}
