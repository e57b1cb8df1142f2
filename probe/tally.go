package probe

import (
	"cmp"
	"slices"
)

// keptHerds is how many herds a Report lists.
const keptHerds = 1000

// A tally is all that is kept of the herds that have closed.
type tally struct {
	cold, expired Refills
	unmatched     Refills // counted in cold or expired as well

	largestCrowd int64 // λ×G

	largest []Herd
	floor   Herd // only a herd that outranks it can be among the largest

	stampedes     int64
	worstStampede Herd
	// worstStall is the herd with the most readers that waited too long,
	// among those where most did.
	worstStall     Herd
	stalledReaders int64
	stalledOver    Millis
}

func (r *Refills) add(h Herd) {
	r.Count++
	r.Calls += h.Size
	r.Largest = max(r.Largest, h.Size)
	if h.LambdaG >= crowd && !h.UpperBound {
		r.Crowded++
		r.CrowdedCalls += h.Size
	}
}

// record adds a closed herd to the tally.
func (p *Probe) record(h *herd) {
	t := &p.tally
	closed := Herd{
		Start: Seconds(h.start), Cold: h.cold, Size: h.size, UpperBound: h.key == nil,
		T: Millis(h.t), Gap: Millis(h.gapEnd() - h.start), Filled: h.fill <= h.lastEnd,
		Span: Millis(h.lastEnd - h.start), Overlap: h.overlap,
	}
	closed.LambdaT, closed.LambdaG = h.lambdas(h.t)
	p.lens.consider(closed)

	if h.cold {
		t.cold.add(closed)
	} else {
		t.expired.add(closed)
	}
	if p.split != nil && len(p.split.served(h.first)) == 0 {
		p.split.untied.add(closed)
	}
	if closed.UpperBound {
		t.unmatched.add(closed)
	} else {
		t.largestCrowd = max(t.largestCrowd, closed.LambdaG)
		p.evidence.weigh(h, closed, h.slack)
	}

	if closed.Size >= stampedeSize && float64(closed.Size) >= stampedeShare*float64(closed.LambdaG) {
		t.stampedes++
		if outranks(closed, t.worstStampede) {
			t.worstStampede = p.detail(h, closed)
		}
	}
	if h.blocked >= crowd && 2*h.stalled > h.blocked && h.stalled > t.stalledReaders {
		t.worstStall, t.stalledReaders, t.stalledOver = p.detail(h, closed), h.stalled, Millis(h.pace.stallLimit)
	}
	if h.blocked >= crowd && 2*h.seemStalled > h.blocked && 2*h.stalled <= h.blocked {
		p.late.excused = true
	}
	if outranks(closed, t.floor) {
		t.largest = append(t.largest, p.detail(h, closed))
		if len(t.largest) == 2*keptHerds {
			t.trim()
		}
	}
}

// keep lists a herd that totals gave.
func (t *tally) keep(h Herd, stampede bool) {
	if stampede {
		t.stampedes++
		if outranks(h, t.worstStampede) {
			t.worstStampede = h
		}
	}
	t.largest = append(t.largest, h)
}

// sumUp gives the origin its refills, once it has its calls.
func (t *tally) sumUp(o *Origin) {
	o.Cold, o.Expired, o.Refills = new(t.cold), new(t.expired), new(t.cold.Count+t.expired.Count)
	if *o.Refills > 0 {
		o.Amplification = new(share(*o.Calls, *o.Refills))
	}
}

// detail adds the parts that allocate, which only a herd that is kept needs.
func (p *Probe) detail(h *herd, closed Herd) Herd {
	if h.first.Match == Unmatched {
		closed.Key = p.config.SubjectName(h.first.Subject)
	} else {
		closed.Key, closed.Stream = p.config.KeyName(h.first.Key), p.split.owner(h.first.Key)
	}
	if h.key == nil {
		return closed
	}
	callers := h.callers
	if !p.config.SeesBlocking {
		callers = min(h.size, h.blocked)
	}
	closed.Waiters = new(h.blocked - callers)
	if h.blocked > 0 {
		closed.LongestWait = new(Millis(h.longestWait))
	}
	return closed
}

func outranks(a, b Herd) bool { return byRank(a, b) < 0 }

func byRank(a, b Herd) int {
	return cmp.Or(cmp.Compare(b.Size, a.Size), cmp.Compare(b.LambdaT, a.LambdaT))
}

func (t *tally) trim() {
	if len(t.largest) > keptHerds {
		slices.SortStableFunc(t.largest, byRank)
		t.largest = t.largest[:keptHerds]
		t.floor = t.largest[keptHerds-1]
	}
}

func (t *tally) herdsInOrder() []Herd {
	t.trim()
	slices.SortStableFunc(t.largest, func(a, b Herd) int { return cmp.Compare(a.Start, b.Start) })
	return append([]Herd{}, t.largest...)
}
