package probe

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/stampede/stampede/internal/units"
)

var plainKey = regexp.MustCompile(`^[\w.:-]+$`)

// opening begins a sentence about a herd.
func opening(h Herd) string {
	name, state := h.Key, "expired"
	if !plainKey.MatchString(name) {
		name = strconv.Quote(name)
	}
	if h.Stream != "" {
		name += " of " + h.Stream
	}
	switch {
	case h.LongestWait != nil && *h.LongestWait > 2*h.Span+h.T:
		state = "was at last refilled" // its readers had missed long before
	case h.Cold:
		state = "was cold"
	}
	return fmt.Sprintf("at %s key %s %s", h.Start, name, state)
}

func lambdaT(h Herd) string {
	if h.Totals && h.T == 0 {
		return "unknown size"
	}
	if h.UpperBound {
		return "at most " + units.Count(h.LambdaT)
	}
	return units.Count(h.LambdaT)
}

func describeStampede(h Herd) string {
	if h.Totals && h.UpperBound {
		return describeSurge(h)
	}
	text := fmt.Sprintf("%s and %s calls went to the origin where 1 would do.", opening(h), units.Count(h.Size))
	held := "nothing"
	if float64(h.Size) < 0.8*float64(h.LambdaG) {
		held = "little"
	}
	if gap := describeGap(h); gap != "" {
		text += fmt.Sprintf(" λ×T is %s, but %s: λ×G is %s, so %s held the crowd back.", lambdaT(h), gap, units.Count(h.LambdaG), held)
	} else {
		text += fmt.Sprintf(" λ×T is %s, so %s held the crowd back.", lambdaT(h), held)
	}
	if h.Overlap <= h.Size/stampedeSize && h.Span > 2*h.Gap {
		text += fmt.Sprintf(" The calls ran in a queue, over %s.", h.Span)
	}
	return text
}

// describeGap says why the gap is not T, or nothing if they are close.
func describeGap(h Herd) string {
	switch ratio := float64(h.Gap) / float64(h.T); {
	case h.Totals:
	case !h.Filled:
		return fmt.Sprintf("no call succeeded in %s", h.Gap)
	case ratio > 1.25:
		return fmt.Sprintf("the origin took %s to fill the key, not %s", h.Gap, h.T)
	case ratio < 0.75:
		return fmt.Sprintf("the fastest call filled the key in %s, not %s", h.Gap, h.T)
	}
	return ""
}

func describeLeak(h Herd) string {
	text := fmt.Sprintf("%s and %s calls got through, against a λ×T of %s", opening(h), units.Count(h.Size), lambdaT(h))
	if gap := describeGap(h); gap != "" {
		text += "; " + gap
	}
	return text + "."
}

func describeWaves(waves []Wave, onTarget, afterLoss bool) string {
	worst, afterCold := waves[0], false
	for _, w := range waves {
		if w.Concurrency > worst.Concurrency {
			worst = w
		}
		afterCold = afterCold || waves[0].Cold && !w.Cold && !w.Spike
	}
	text := fmt.Sprintf("at %s a wave of %s keys refilled together, with %s calls at the origin at once.",
		worst.Start, units.Count(worst.Keys), units.Count(worst.Concurrency))
	if worst.Spike && !worst.Cold {
		return text + " A rise in traffic found them expired. Coalescing cannot merge calls for different keys, and jitter does nothing for keys that expired unread; refresh them before the traffic comes, or lengthen the TTL."
	}
	if !waves[0].Cold {
		return text + " Coalescing cannot merge calls for different keys; spread their expiry with jitter."
	}
	if afterLoss {
		return text + " Coalescing cannot merge calls for different keys; lose fewer keys at once, or load them before they get traffic."
	}
	text += " Cold keys make a true wave"
	if afterCold {
		text += ", and it echoes one TTL later"
	}
	if onTarget {
		return text + "; to judge a warm cache, load it first with --prime and cache.start: staggered."
	}
	return text + "; to judge a warm cache, set cache.start: staggered (with --prime on a target)."
}

func describeErrors(r Requests) string {
	var parts []string
	if r.Failed > 0 {
		parts = append(parts, units.Count(r.Failed)+" failed")
	}
	if r.TimedOut > 0 {
		parts = append(parts, units.Count(r.TimedOut)+" timed out")
	}
	return fmt.Sprintf("%.1f%% of requests got no good answer: %s.", 100*r.ErrorRate(), strings.Join(parts, " and "))
}

func (p *Probe) describeProtection(r *Report) []string {
	o := r.Origin
	text := fmt.Sprintf("%s took %s", units.Plural(*o.Refills, "refill"), units.Plural(*o.Calls, "call"))
	if unfilled := p.evidence.unfilled; unfilled > 0 {
		text += fmt.Sprintf(" (%s never got a value)", units.Plural(unfilled, "refill"))
	}
	if o.Cold.Crowded+o.Expired.Crowded == 0 {
		return []string{fmt.Sprintf("%s. No refill had a crowd (λ×G of %d or more), so coalescing is untested.", text, crowd)}
	}
	text += fmt.Sprintf(", under crowds of up to %s.", units.Count(p.tally.largestCrowd))
	if p.config.Real && o.Cold.Crowded == 0 {
		text += " No cold key met a crowd, so a cold start is untested."
	}
	if o.Totals {
		text += " The sensor gave only totals, so this holds for the one key tested."
	}
	if p.config.TTL == 0 {
		text += " The TTL is not known, so refills that come too often would go unseen."
	}
	return []string{text}
}
