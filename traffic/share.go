package traffic

import (
	"context"
	"fmt"
	"slices"
)

// A share is a stream's part in one of several schedules: the arrival numbered
// first, and every so many after it. The zero value is all of them.
type share struct{ first, every int }

// Share returns share index, from 0, of count. The shares together hold each of
// the schedule's arrivals once, and their sizes differ by one at most.
//
// Each stream is dealt in turn, so any stretch of it, such as a burst or a
// clump, is split as evenly. Dealing the streams together would hand one of two
// that alternate wholly to one share.
//
// It reads every stream but the last, so that each can begin with the share at
// which the one before it stopped.
func (s Schedule) Share(ctx context.Context, index, count int) (Schedule, error) {
	if index < 0 || index >= count {
		return Schedule{}, fmt.Errorf("traffic: there is no share %d of %d", index, count)
	}
	mine := s
	mine.Streams = slices.Clone(s.Streams)
	first := index
	for i := range mine.Streams {
		had := s.Streams[i].share
		step := max(had.every, 1)
		mine.Streams[i].share = share{first: had.first + first*step, every: count * step}
		if i == len(s.Streams)-1 || count == 1 {
			continue
		}
		dealt := 0
		for h, more := s.open(i); more; more = h.advance() {
			if dealt++; dealt%(1<<16) == 0 && ctx.Err() != nil {
				return Schedule{}, ctx.Err()
			}
		}
		first = (first + count - dealt%count) % count
	}
	return mine, nil
}
