package inspect

import (
	"iter"
	"slices"
	"time"
)

// A group is the requests for one key, or for all keys but a few.
type group struct {
	requests int
	members  iter.Seq[int] // its keys, hottest first
	// times may hold others' requests too, if keys gives the key of each.
	times   []time.Duration
	keys    []int32
	without []int
}

func (l *Log) only(key int) group {
	return group{requests: len(l.timesOf(key)), members: slices.Values([]int{key}), times: l.timesOf(key)}
}

func (l *Log) allBut(without []int) group {
	g := group{requests: len(l.byKey), times: l.trace.At, keys: l.trace.Key, without: without}
	for _, key := range without {
		g.requests -= len(l.timesOf(key))
	}
	g.members = func(yield func(int) bool) {
		for key := range l.keys() {
			if !slices.Contains(without, key) && !yield(key) {
				return
			}
		}
	}
	return g
}

// head is the group's hottest keys.
func (g group) head() (keys []int) {
	for key := range g.members {
		if keys = append(keys, key); len(keys) == headRanks {
			break
		}
	}
	return keys
}

// within yields the group's times in [from, until).
func (g group) within(from, until time.Duration) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		first, _ := slices.BinarySearch(g.times, from)
		for i := first; i < len(g.times) && g.times[i] < until; i++ {
			if (g.keys == nil || !slices.Contains(g.without, int(g.keys[i]))) && !yield(g.times[i]) {
				return
			}
		}
	}
}

func between(times []time.Duration, from, until time.Duration) []time.Duration {
	first, _ := slices.BinarySearch(times, from)
	end, _ := slices.BinarySearch(times, until)
	return times[first:end]
}
