package inspect

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// clumps says that a share of the requests come in groups on one key.
type clumps struct {
	share, size float64
	spread      time.Duration
}

var noClumps = clumps{size: 1}

// dispersion is how many times Poisson's variance they give a long count.
func (c clumps) dispersion() float64 { return 1 + c.share*(c.size-1) }

const (
	// The roughest few of a log's stretches are left out of the fit, so that a
	// spike or two are not taken for its habit.
	stretches, roughest = 48, 8
	// Fewer clumps than this are better placed one by one.
	minClumps     = 10
	minDispersion = 1.3
)

// fitClumps finds the clumps that give the dispersion which these keys have in
// windows of each width.
func (l *Log) fitClumps(g group) clumps {
	const ms = time.Millisecond
	widths := l.measurable(10*ms, 30*ms, 100*ms, 300*ms, time.Second, 3*time.Second)
	sums := make([]moments, len(widths))
	clumped := false
	for i, width := range widths {
		sums[i] = l.habit(g, width)
		noise := max(l.noise(width), 2/math.Sqrt(float64(g.requests)))
		habitual := sums[i].causes() >= min(minClumps/2, float64(l.wholeWindows(width))/12)
		clumped = clumped || habitual && sums[i].dispersion() > max(minDispersion, 1+4*noise)
	}
	if !clumped {
		return noClumps
	}

	var excess float64
	c, least := clumps{share: 1}, math.Inf(1)
	for _, spread := range []time.Duration{0, 10 * ms, 20 * ms, 50 * ms, 100 * ms, 200 * ms, 300 * ms, 500 * ms, time.Second, 2 * time.Second, 3 * time.Second} {
		if spread > widths[len(widths)-1] || l.trace.Coarse && spread < time.Second {
			continue
		}
		// Least squares, with each width weighed by its precision.
		var xx, xy, yy float64
		for i, width := range widths {
			scale := sums[i].dispersion()*(l.noise(width)+0.05) + 0.01
			x, y := seenShare(spread, width)/scale, (sums[i].dispersion()-1)/scale
			xx, xy, yy = xx+x*x, xy+x*y, yy+y*y
		}
		if misfit := yy - xy*xy/xx; misfit < least-1e-9 {
			least, excess, c.spread = misfit, xy/xx, spread
		}
	}
	if 1+excess < minDispersion {
		return noClumps
	}

	// The variance cannot tell small clumps from a few large ones among lone
	// requests. The third moment can, where it is clear of its noise.
	wide, _ := slices.BinarySearch(widths, 4*c.spread)
	m := sums[min(wide, len(sums)-1)]
	sizeBy := func(cubes float64) float64 { return (cubes/bendGain/m.requests-1)/(m.dispersion()-1) - 1 }
	c.size = math.Round(1 + excess)
	if m.dispersion() > 1 && sizeBy(m.cubes-2*math.Sqrt(m.sixths)) > 1.3*(1+excess) {
		c.size = math.Round(sizeBy(m.cubes))
	}
	c.size = min(max(c.size, 2), maxSize)
	if c.share = excess / (c.size - 1); c.share > 0.85 {
		c.share = 1
	}
	if c.share*float64(g.requests)/c.size < minClumps {
		return noClumps
	}
	return c
}

// causes is about how many separate clumps the variance comes from. One clump of
// n adds 6n² to the squares, and 66n⁶ to the sixths.
func (m moments) causes() float64 {
	return math.Pow(m.squares/bendGain, 1.5) / math.Sqrt(m.sixths/66)
}

// habit sums the moments of each key, but for those in the roughest stretches.
func (l *Log) habit(g group, width time.Duration) (sum moments) {
	var ends [stretches - 1]int64
	for i := range ends {
		ends[i] = int64(g.times[(i+1)*len(g.times)/stretches] / width)
	}
	var parts [stretches]moments
	for key := range g.members {
		part := 0
		bends(l.timesOf(key), width, l.wholeWindows(width), func(window int64, m moments) {
			for part < len(ends) && window > ends[part] {
				part++
			}
			parts[part].add(m)
		})
	}
	slices.SortFunc(parts[:], func(a, b moments) int { return cmp.Compare(a.squares, b.squares) })
	// Only what stands far above the others is left out, or clumps would shrink.
	usual := parts[stretches-roughest-1].squares
	for _, part := range parts {
		if part.squares <= 3*usual {
			sum.add(part)
		}
	}
	return sum
}

// seenShare is the part of a clump's excess dispersion that shows in windows of
// one width. It averages, over the distances between two of its requests, the
// correlation of their bends.
func seenShare(spread, width time.Duration) float64 {
	const steps = 1000
	correlation := [...]float64{1, -4.0 / bendGain, 1.0 / bendGain, 0} // at 0, 1, 2 and 3 windows apart
	var sum float64
	for i := range steps {
		distance := (float64(i) + 0.5) / steps
		if apart, part := math.Modf(distance * float64(spread) / float64(width)); apart < 3 {
			sum += 2 * (1 - distance) / steps * (correlation[int(apart)]*(1-part) + correlation[int(apart)+1]*part)
		}
	}
	return sum
}
