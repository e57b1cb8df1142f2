package probe

import (
	"fmt"

	"github.com/stampede/stampede/internal/units"
)

const exactSensors = "--tap, or an --origin-log with milliseconds and durations"

// blur says why the rises cannot be taken as refills, or nothing if they can.
func (p *Probe) blur(rises []rise, calls int64) string {
	t, sensor := p.totals, p.config.Sensor
	if calls == 0 {
		return fmt.Sprintf("the %s counted no call; check that it counts the target's calls and is up to date, and if so, %s.", sensor, p.runLonger())
	}
	if t.keys > 1 {
		return fmt.Sprintf("the %s gives only totals, which cannot tell one key's herd from the refills of %s; run on one key with --keys 1, or use %s.",
			sensor, units.Plural(t.keys, "key"), exactSensors)
	}
	if t.Gaps {
		return fmt.Sprintf("with gaps in what the %s counted, refills cannot be told apart.", sensor)
	}
	for _, r := range rises {
		end := r.start() + t.t
		if r.holdup != nil {
			end = r.holdup.to
		}
		if r.From < r.start()-t.t-2*t.grain-p.slack || r.To > end+2*t.t+2*t.grain+p.slack {
			return fmt.Sprintf("the %s rose without a pause from %s to %s, so refills cannot be told apart; count only the calls for our key, without other traffic or our own scrapes, or use %s.",
				sensor, Seconds(max(0, r.From)), Seconds(r.To), exactSensors)
		}
	}
	var missed []holdup
	for _, h := range t.holdups {
		if !h.counted && 2*h.first >= t.t {
			missed = append(missed, h)
		}
	}
	switch awaited := awaited(rises); {
	case t.Ours:
		return ""
	case awaited == 0:
		return fmt.Sprintf("no reader was seen to wait for the %s that the %s counted, so it may count something else, or be updated only now and then; start with a cold key, or use %s.",
			units.Plural(calls, "call"), sensor, exactSensors)
	case len(missed) >= awaited:
		return fmt.Sprintf("readers waited %s at %s while the %s stood still, so it is updated too rarely or counts something else; choose one that rises with each call, or use %s.",
			Millis(missed[0].first), Seconds(missed[0].from), sensor, exactSensors)
	}
	return ""
}

// lackingInTotals says what keeps totals from proving a pass, where a sensor
// that sees each call would have no such trouble.
func (p *Probe) lackingInTotals() string {
	switch e := &p.evidence; {
	case e.blur != "" || e.provenCrowds > 0:
		return e.blur
	case p.totals.t == 0:
		return fmt.Sprintf("no reader was seen to wait for a call, so totals cannot show whether a refill had a crowd; start with a cold key, or use %s.", exactSensors)
	case e.unawaited > 0:
		return fmt.Sprintf("no reader waited for most rises of the %s, so they may be health checks rather than refills in the background; give the cache's true TTL with --ttl and count nothing else, or use %s.",
			p.config.Sensor, exactSensors)
	}
	return ""
}

func (p *Probe) stallsInTotals() []string {
	t := p.totals
	if t.t == 0 {
		return nil
	}
	limit := max(leastStall, stallFactor*t.t)
	for _, h := range t.holdups {
		if readers := t.waits.stalled(h, limit); readers >= crowd {
			return []string{fmt.Sprintf("from %s, %s waited over %s, where a call takes about %s.",
				Seconds(h.from), units.Plural(readers, "reader"), Millis(limit), Millis(t.t))}
		}
	}
	return nil
}

func describeSurge(h Herd) string {
	return fmt.Sprintf("at %s the origin got %s calls together, far above its usual rate, while readers waited; λ×T is %s. Totals cannot tell one key's herd from a wave of many keys.",
		h.Start, units.Count(h.Size), lambdaT(h))
}
