package inspect

import (
	"math"
	"slices"
	"time"

	"github.com/stampede/stampede/internal/queue"
)

// A piece is a stretch of time over which the rate is taken to be a straight line.
type piece struct {
	from, until time.Duration
	count       float64
	moment      float64 // the sum of its arrivals' seconds since from
}

func (p piece) seconds() float64 { return (p.until - p.from).Seconds() }

func (p piece) rate() float64 { return p.count / p.seconds() }

// tilt runs from -1, a fall to nothing, to 1, a climb from nothing.
func (p piece) tilt() float64 {
	if p.count == 0 {
		return 0
	}
	return min(max(6*(p.moment/p.count/p.seconds()-0.5), -1), 1)
}

func (p piece) joined(next piece) piece {
	return piece{p.from, next.until, p.count + next.count, p.moment + next.moment + next.count*p.seconds()}
}

// A rateFit cuts a group's time into pieces.
type rateFit struct {
	group
	clumps
	step, duration time.Duration
}

// tilt is 0 where chance would explain it, and under clumps, which have one rate.
func (f rateFit) tilt(p piece) float64 {
	tilt := p.tilt()
	if f.share > 0 || p.count*tilt*tilt/6 < 4 || p.until-p.from <= f.step {
		return 0
	}
	return tilt
}

// rateAt takes a place in the piece, from 0 to 1.
func (f rateFit) rateAt(p piece, place float64) float64 {
	return p.rate() * (1 + f.tilt(p)*(2*place-1))
}

func (f rateFit) measure(from, until time.Duration) piece {
	p := piece{from: from, until: until}
	for at := range f.within(from, until) {
		p.count++
		p.moment += (at - from).Seconds()
	}
	return p
}

// pieces gives about most pieces, or fewer if the rate needs no more.
func (f rateFit) pieces(most int) []piece {
	pieces := f.merge(f.slivers(), most)
	// A count of pieces that is spent on the bulk must not cost the peak.
	for _, width := range slices.Compact([]time.Duration{time.Second, f.step}) {
		pieces = f.keepPeak(pieces, width)
	}
	return pieces
}

// slivers cuts the time finely, into a number of pieces that does not grow with
// the log. A busy step stands alone, however quiet its surroundings.
func (f rateFit) slivers() []piece {
	const about = 20_000
	enough := int64(f.requests/about + 1)
	var pieces []piece
	var from time.Duration
	var held int64
	cut := func(until time.Duration) {
		if until > from {
			pieces = append(pieces, f.measure(from, until))
		}
		from, held = until, 0
	}
	for number, count := range windows(f.within(0, f.duration), f.step, 0) {
		start := time.Duration(number) * f.step
		if count >= enough && enough > 1 || held == 0 && start-from > 50*f.step*time.Duration(enough) || count > 2 && enough == 1 {
			cut(start)
		}
		if held += count; held >= enough {
			cut(start + f.step)
		}
	}
	cut(f.duration)
	return pieces
}

// loss is the log-likelihood that two neighbours give up by sharing one line.
func (f rateFit) loss(a, b piece) (loss float64) {
	whole := a.joined(b)
	for _, part := range []piece{a, b} {
		// Gauss's rule of three points.
		for _, point := range [...]struct{ place, weight float64 }{{0.1127, 5.0 / 18}, {0.5, 8.0 / 18}, {0.8873, 5.0 / 18}} {
			place := ((part.from - whole.from).Seconds() + point.place*part.seconds()) / whole.seconds()
			loss += point.weight * part.seconds() * surprise(f.rateAt(part, point.place), f.rateAt(whole, place))
		}
	}
	return loss / f.dispersion()
}

// merge joins the most alike neighbours first, until few enough are left and
// chance explains none of their differences.
func (f rateFit) merge(pieces []piece, most int) []piece {
	type pair struct{ left, right, leftEdits, rightEdits int }
	var (
		pairs                 queue.Timed[pair] // by loss
		next, previous, edits = make([]int, len(pieces)), make([]int, len(pieces)), make([]int, len(pieces))
	)
	const scale = 1e6 // the queue orders whole numbers
	offer := func(left, right int) {
		if left >= 0 && right < len(pieces) {
			next[left], previous[right] = right, left
			pairs.Push(time.Duration(scale*f.loss(pieces[left], pieces[right])), pair{left, right, edits[left], edits[right]})
		}
	}
	for i := range pieces {
		previous[i], next[i] = i-1, i+1
		offer(i-1, i)
	}
	chance := time.Duration(scale * (math.Log(float64(len(pieces))) + 6))
	for left := len(pieces); left > 1 && (left > most || pairs.NextAt() < chance); {
		_, p := pairs.Pop()
		if edits[p.left] != p.leftEdits || edits[p.right] != p.rightEdits {
			continue
		}
		pieces[p.left], next[p.left] = pieces[p.left].joined(pieces[p.right]), next[p.right]
		edits[p.left]++
		edits[p.right]++
		left--
		offer(previous[p.left], p.left)
		offer(p.left, next[p.left])
	}
	var kept []piece
	for i := 0; i < len(pieces); i = next[i] {
		kept = append(kept, pieces[i])
	}
	return kept
}

// keepPeak makes the busiest window a piece of its own, if the pieces would be
// unlikely to give one as busy.
func (f rateFit) keepPeak(pieces []piece, width time.Duration) []piece {
	var peak piece
	for number, count := range windows(f.within(0, f.duration), width, 0) {
		if float64(count) > peak.count {
			peak = piece{from: time.Duration(number) * width, count: float64(count)}
		}
	}
	peak.until = min(peak.from+width, f.duration)
	dispersion := 1 + (f.dispersion()-1)*seenShare(f.spread, width)
	var likely float64 // how many such windows the pieces would give
	for _, p := range pieces {
		top := max(f.rateAt(p, 0), f.rateAt(p, 1)) * min(width.Seconds(), p.seconds())
		if top >= 0.9*peak.count {
			return pieces
		}
		likely += max(p.seconds()/width.Seconds(), 1) * math.Exp(-surprise(peak.count, top)/dispersion)
	}
	if likely > 0.1 || peak.count < 5 {
		return pieces
	}
	var cut []piece
	for _, p := range pieces {
		if p.until <= peak.from || p.from >= peak.until {
			cut = append(cut, p)
			continue
		}
		if p.from < peak.from {
			cut = append(cut, f.measure(p.from, peak.from))
		}
		if p.from <= peak.from {
			cut = append(cut, f.measure(peak.from, peak.until))
		}
		if p.until > peak.until {
			cut = append(cut, f.measure(peak.until, p.until))
		}
	}
	return cut
}

// instant finds the one moment at which most of a short piece's requests came.
func (f rateFit) instant(p piece) (at time.Duration, ok bool) {
	if p.until-p.from > f.step || p.count < crowd || p.count > maxSize {
		return 0, false
	}
	most, at := fullest(slices.Collect(f.within(p.from, p.until)), f.step/20)
	return at.Truncate(time.Millisecond), float64(most) >= 0.7*p.count
}
