package run

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
	"github.com/stampede/stampede/probe"
)

// explainUncached gives the true reason for a run that fails only by quick
// statements that are never cached. Readers whom a lock lets go together make
// those at once, which looks like a herd and is none. The run never comes to pass.
func explainUncached(run *result.Run, kinds []*kind) {
	counted := slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return !k.counted })
	uncached := slices.DeleteFunc(slices.Clone(counted), func(k *kind) bool { return k.behaviour() != result.EveryRequest })
	if len(uncached) == 0 {
		return
	}
	which := uncached[0].quoted() + " runs"
	if len(uncached) > 1 {
		which = fmt.Sprintf("%s and %s run", uncached[0].quoted(), units.Plural(int64(len(uncached)-1), "other statement"))
	}
	for i, doubt := range run.Doubts {
		if strings.Contains(doubt, "none that could be tied to our requests") {
			run.Doubts[i] = which + " on every request, and no call was seen to refill a cache; run for over twice the TTL, and choose the cached statement with --origin-match."
		}
	}

	main := mainKind(counted)
	failsOtherwise := slices.ContainsFunc(counted, func(k *kind) bool {
		slight := result.IsSlight(probe.Millis(k.t), probe.Millis(main.t))
		fails := k.report.Verdict != probe.Protected && k.report.Verdict != probe.Inconclusive
		return k.behaviour() == result.Stampedes || fails && !slight || k.report.Verdict == probe.Stalled
	})
	if failsOtherwise || len(run.Waves) > 0 || run.Verdict != probe.Stampede && run.Verdict != probe.Leaking {
		return
	}
	alone := "holds"
	if main.behaviour() != result.Holds {
		alone = "did no harm"
	}
	run.Verdict, run.Reasons = probe.Leaking, []string{fmt.Sprintf(
		"%s led to %s, because %s on every request, with no cache. The costliest statement, %s, %s; if only that should be cached, choose it with --origin-match.",
		units.Plural(run.Requests.Sent, "request"), units.Plural(*run.Origin.Calls, "call"), which, main.quoted(), alone)}
}
