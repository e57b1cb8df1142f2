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
// statements that are never cached, or by a lock's. Waiting readers make those
// together, which looks like a herd and is none. The run never comes to pass.
// It reports whether it replaced the run's reasons.
func explainUncached(run *result.Run, kinds []*kind) bool {
	counted := slices.DeleteFunc(slices.Clone(kinds), func(k *kind) bool { return !k.counted })
	culprits := slices.DeleteFunc(slices.Clone(counted), func(k *kind) bool { return k.behaviour() != result.EveryRequest })
	habit := "on every request, with no cache"
	if len(culprits) == 0 {
		culprits = slices.DeleteFunc(slices.Clone(counted), func(k *kind) bool {
			return k.behaviour() != result.Leaks || k.report.Verdict != probe.Stampede
		})
		habit = "many times at once with no crowd arriving, as when readers poll a lock"
	}
	if len(culprits) == 0 {
		return false
	}
	cause := culprits[0].quoted() + " runs " + habit
	if len(culprits) > 1 {
		cause = fmt.Sprintf("%s and %s run %s", culprits[0].quoted(), units.Plural(int64(len(culprits)-1), "other statement"), habit)
	}
	reword(run.Doubts, "none that could be tied to our requests",
		cause+", and no call was seen to refill a value; run for over twice the TTL, and choose the cached statement with --origin-match.")

	failsOtherwise := slices.ContainsFunc(counted, func(k *kind) bool {
		fails := k.report.Verdict != probe.Protected && k.report.Verdict != probe.Inconclusive
		return k.behaviour() == result.Stampedes || fails && !k.slight || k.report.Verdict == probe.Stalled
	})
	if failsOtherwise || len(run.Waves) > 0 || run.Verdict != probe.Stampede && run.Verdict != probe.Leaking {
		return false
	}
	main, alone := mainKind(counted), "holds"
	if main.behaviour() != result.Holds {
		alone = "did no harm"
	}
	run.Verdict, run.Reasons = probe.Leaking, []string{fmt.Sprintf(
		"%s led to %s, because %s. The costliest statement, %s, %s; if only that should be cached, choose it with --origin-match.",
		units.Plural(run.Requests.Sent, "request"), units.Plural(*run.Origin.Calls, "call"), cause, main.quoted(), alone)}
	return true
}

// reword replaces a doubt whose advice does not fit.
func reword(doubts []string, holding, with string) {
	for i, doubt := range doubts {
		if strings.Contains(doubt, holding) {
			doubts[i] = with
		}
	}
}
