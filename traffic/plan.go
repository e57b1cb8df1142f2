package traffic

import (
	"context"
	"time"
)

// A Plan is what a schedule holds, counted.
type Plan struct {
	Requests int64
	// PeakRate is the count in the busiest whole second.
	PeakRate int64
	// Keys is the number of distinct keys requested.
	Keys int
	// LargestBurst is the most arrivals at one instant.
	LargestBurst int
	// Last is when the last arrival comes.
	Last time.Duration
}

// Plan reads the whole schedule once. It fails only when ctx ends.
func (s Schedule) Plan(ctx context.Context) (Plan, error) {
	var (
		plan            Plan
		seen            []uint64 // a bit for each key
		second, instant time.Duration
		inSecond        int64
		atInstant       int
	)
	cursor := s.Open()
	for a, ok := cursor.Next(); ok; a, ok = cursor.Next() {
		if plan.Requests++; plan.Requests%(1<<16) == 0 && ctx.Err() != nil {
			return Plan{}, ctx.Err()
		}
		if a.At/time.Second != second {
			second, inSecond = a.At/time.Second, 0
		}
		if a.At != instant {
			instant, atInstant = a.At, 0
		}
		inSecond++
		atInstant++
		plan.PeakRate = max(plan.PeakRate, inSecond)
		plan.LargestBurst = max(plan.LargestBurst, atInstant)

		word, bit := a.Key/64, uint64(1)<<(a.Key%64)
		if word >= len(seen) {
			seen = append(seen, make([]uint64, word+1-len(seen))...)
		}
		if seen[word]&bit == 0 {
			seen[word] |= bit
			plan.Keys++
		}
	}
	plan.Last = instant
	return plan, nil
}
