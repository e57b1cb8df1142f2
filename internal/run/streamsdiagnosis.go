package run

import (
	"cmp"
	"context"
	"slices"

	"github.com/stampede/stampede/probe"
)

// worstFirst orders the verdicts.
var worstFirst = []probe.Verdict{probe.Stampede, probe.Stalled, probe.Leaking, probe.Inconclusive, probe.Protected}

// streamFaults diagnoses each stream alone, the worst first, and gives the
// patient and faults of the first that has any, with all the faults. A stream
// that only suffers from another's herd has no fault to find.
func (c *targetColumn) streamFaults(ctx context.Context, whole patient) (first patient, its, all []fault) {
	streams := c.run.Streams
	order := make([]int, len(c.parts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(slices.Index(worstFirst, streams[a].Verdict), slices.Index(worstFirst, streams[b].Verdict)),
			cmp.Compare(streams[b].Requests.Scheduled, streams[a].Requests.Scheduled))
	})
	done := map[int]bool{}
	for _, i := range order {
		if done[i] || streams[i].SlowedBy != "" || streams[i].Origin.Calls == nil || len(c.parts[i].calls) == 0 {
			continue
		}
		p := whole
		p.Report, p.seen, p.streams = &streams[i].Report, c.parts[i], sharers(whole.scenario, i)
		p.oneKey, p.stream = !c.keys.Endpoints[whole.scenario.EndpointOf(i)].HasKey, streams[i].Name
		for _, sharer := range p.streams {
			done[sharer] = true
		}
		p, faults := p.worstPart(ctx)
		for j := range faults {
			faults[j].Stream = p.stream
		}
		if all = append(all, faults...); its == nil {
			first, its = p, faults
		}
	}
	return first, its, all
}

// hasDistinctStreams reports whether some stream's calls are not all the run's.
func (c *targetColumn) hasDistinctStreams() bool {
	return len(c.parts) > 1 && slices.ContainsFunc(c.parts, func(part sighting) bool { return len(part.calls) < len(c.seen.calls) })
}
