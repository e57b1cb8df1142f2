package probe

import (
	"cmp"
	"slices"
	"time"
)

const (
	// recentBuckets is how finely the last T is divided to count its keys.
	recentBuckets = 16
	keptWaves     = 100
)

// waves finds the times when many keys refill together.
type waves struct {
	t time.Duration

	// Each key is counted in the bucket of its latest request, so the sum is
	// the number of distinct keys requested in the last T.
	keysIn     [recentBuckets]int64
	recentKeys int64
	bucket     int64 // counts from recentBuckets, so that a key's zero is long ago
	bucketEnd  time.Duration

	// Whether a candidate stands above the run's median is known only at the end.
	candidates []Wave
	lastSeen   time.Duration
}

func newWaves(t time.Duration) waves {
	return waves{t: t, bucket: recentBuckets, lastSeen: longAgo}
}

func (w *waves) slide(now time.Duration) {
	if now < w.bucketEnd {
		return
	}
	width := max(1, w.t/recentBuckets)
	steps := int64((now-w.bucketEnd)/width) + 1
	for i := range min(steps, recentBuckets) {
		old := &w.keysIn[(w.bucket+i+1)%recentBuckets]
		w.recentKeys, *old = w.recentKeys-*old, 0
	}
	w.bucket += steps
	w.bucketEnd += time.Duration(steps) * width
}

func (w *waves) request(k *key, now time.Duration) {
	w.slide(now)
	if k.bucket == w.bucket {
		return
	}
	if k.bucket > w.bucket-recentBuckets {
		w.keysIn[k.bucket%recentBuckets]--
	} else {
		w.recentKeys++
	}
	k.bucket = w.bucket
	w.keysIn[w.bucket%recentBuckets]++
}

// call returns the wave, if this call took one to a new height.
func (w *waves) call(l *load, now time.Duration) *Wave {
	w.slide(now)
	if l.refilling < waveKeys || float64(l.refilling) < waveShare*float64(w.recentKeys) {
		return nil
	}
	if now > w.lastSeen+w.t {
		if len(w.candidates) == 2*keptWaves {
			w.trim()
		}
		w.candidates = append(w.candidates, Wave{Start: Seconds(now)})
	}
	w.lastSeen = now
	if wave := &w.candidates[len(w.candidates)-1]; l.inFlight() > wave.Concurrency {
		wave.Keys, wave.Concurrency, wave.Cold = l.refilling, l.inFlight(), 2*l.cold > l.refilling
		return wave
	}
	return nil
}

func (w *waves) trim() {
	slices.SortStableFunc(w.candidates, func(a, b Wave) int { return cmp.Compare(b.Concurrency, a.Concurrency) })
	w.candidates = w.candidates[:min(len(w.candidates), keptWaves)]
}

// above returns the waves that reached a concurrency, in time order.
func (w *waves) above(concurrency int64) []Wave {
	w.trim()
	found := []Wave{}
	for _, wave := range w.candidates {
		if wave.Concurrency >= concurrency {
			found = append(found, wave)
		}
	}
	slices.SortFunc(found, func(a, b Wave) int { return cmp.Compare(a.Start, b.Start) })
	return found
}
