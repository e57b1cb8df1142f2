package inspect

import (
	"math"
	"slices"
)

const (
	// maxApart limits the keys that are imitated one by one.
	maxApart = 4
	// headRanks is how many of the hottest keys a fit is judged on.
	headRanks = 10
	// A log shows only some of the keys. The fit may suppose this many times more.
	maxUnseen   = 20
	maxSupposed = 5_000_000
	maxSkew     = 4
	minSkew     = 0.15 // less is uniform
)

// zipf is a count of keys, of which rank r is picked in proportion to 1/r^skew.
type zipf struct {
	count int
	skew  float64
}

// ranks visits runs of ranks that are near enough to share one weight.
func (z zipf) ranks(visit func(ranks, weight float64)) {
	for first := 1; first <= z.count; {
		last := min(first+first/8, z.count)
		visit(float64(last-first+1), math.Pow(float64(first+last)/2, -z.skew))
		first = last + 1
	}
}

func (z zipf) total() (sum float64) {
	z.ranks(func(ranks, weight float64) { sum += ranks * weight })
	return sum
}

// distinct is the number of keys expected among that many picks.
func (z zipf) distinct(picks float64) (keys float64) {
	total := z.total()
	z.ranks(func(ranks, weight float64) { keys -= ranks * math.Expm1(-picks*weight/total) })
	return keys
}

// collision is the chance that two picks are the same key.
func (z zipf) collision() (chance float64) {
	total := z.total()
	z.ranks(func(ranks, weight float64) { chance += ranks * weight * weight / (total * total) })
	return chance
}

// bisect finds where enough first holds, between low and high.
func bisect(low, high float64, enough func(float64) bool) float64 {
	for range 24 {
		if middle := (low + high) / 2; enough(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// fitZipf finds the keys that give as many distinct ones as the group has, and
// the same chance that two requests share one.
func (l *Log) fitZipf(g group, c clumps) zipf {
	var seen, squares float64
	for key := range g.members {
		count := float64(len(l.timesOf(key)))
		seen, squares = seen+1, squares+count*count
	}
	if seen == 1 {
		return zipf{count: 1}
	}
	requests := float64(g.requests)
	picks := requests * (1 - c.share + c.share/c.size)
	collision := (squares - requests*c.dispersion()) / (requests * (requests - 1))
	with := func(skew float64) zipf {
		count := bisect(seen, max(seen, min(seen*maxUnseen, maxSupposed)), func(count float64) bool {
			return zipf{int(count), skew}.distinct(picks) >= seen-0.5
		})
		return zipf{int(count), skew}
	}
	skew := bisect(0, maxSkew, func(skew float64) bool { return with(skew).collision() >= collision })
	if skew < minSkew {
		return with(0)
	}
	return with(math.Round(skew*100) / 100)
}

// keysApart finds the keys that a Zipf curve over the common rate would miss.
func (l *Log) keysApart(c clumps) []int {
	var apart []int
	for _, h := range l.crowded {
		if l.isFlash(h, c) {
			apart = append(apart, h.key)
		}
	}
	best, least := apart, math.Inf(1)
	var price float64 // what a key's own streams must gain
	for len(apart) <= maxApart {
		g := l.allBut(apart)
		head := g.head()
		if len(head) == 0 {
			break
		}
		z := l.fitZipf(g, c)
		misfit, total := price, z.total()
		for rank, key := range head {
			misfit += math.Abs(float64(len(l.timesOf(key))) - float64(g.requests)*math.Pow(float64(rank+1), -z.skew)/total)
		}
		if misfit < least {
			best, least = slices.Clone(apart), misfit
		}
		hottest := float64(len(l.timesOf(head[0])))
		price += 0.2*hottest + 2*math.Sqrt(hottest*c.dispersion())
		apart = append(apart, head[0])
	}
	slices.Sort(best)
	return best
}

// isFlash holds if a key's herd is far above its usual share of that moment.
func (l *Log) isFlash(h herd, c clumps) bool {
	requests := float64(len(l.byKey))
	expected := float64(len(between(l.trace.At, h.at, h.at+l.t))) * float64(len(l.timesOf(h.key))) / requests
	return h.size >= crowd && float64(h.size) > 1.5*expected && surprise(float64(h.size), expected)/c.size > math.Log(requests)+3
}

// surprise is the log of how much likelier a Poisson count is at its own mean
// than at the expected one.
func surprise(count, expected float64) float64 {
	if count == 0 {
		return expected
	}
	return count*math.Log(count/expected) - count + expected
}
