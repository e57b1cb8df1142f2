package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

const (
	// Unless it is given a ceiling, a simulated search stays within a rate and a
	// count of requests, and stops climbing once too many wait at once, since
	// each of those holds memory.
	mostSimulatedRate     = 100_000
	mostSimulatedRequests = 2_000_000
	mostSimulatedWaiters  = 50_000
	// A real search starts at this share of its ceiling.
	firstStepShare = 1.0 / 16
	// fewestRequests is the least that a step can learn from.
	fewestRequests = 20
)

// newLadder fits a search to a column. A ceiling of 0 stands for the default,
// which for a real column is no more load than a plain run would send.
func newLadder(s *scenario.Scenario, ceiling float64, simulated bool) (*ladder, error) {
	schedule := s.Schedule()
	peak := schedule.NominalPeak()
	if peak == 0 {
		return nil, errors.New("--find-limit scales a rate, and the scenario has only bursts; use --vary traffic.0.size=100,200,400")
	}
	rateOf := func(requests float64) float64 { return roundRate(peak * requests / schedule.Expected()) }
	l := &ladder{ceiling: cmp.Or(ceiling, peak)}
	l.start = roundRate(l.ceiling * firstStepShare)
	if simulated {
		l.ceiling = cmp.Or(ceiling, max(peak, min(mostSimulatedRate, rateOf(mostSimulatedRequests))))
		// A burst grows with the rate, and has a limit of its own.
		for _, err := scaled(s, l.ceiling); err != nil && ceiling == 0 && l.ceiling > peak; _, err = scaled(s, l.ceiling) {
			l.ceiling = max(peak, roundRate(l.ceiling/2))
		}
		l.start = roundRate(peak)
	}
	l.floor = min(max(1, rateOf(fewestRequests)), l.ceiling)
	l.start = min(max(l.start, l.floor), l.ceiling)
	return l, nil
}

func scaled(s *scenario.Scenario, rate float64) (*scenario.Scenario, error) {
	s = s.Clone()
	if err := s.ScaleTo(scenario.Rate(rate)); err != nil {
		return nil, err
	}
	return s, s.Validate()
}

// search runs the column's steps, and keeps the one to show.
func (w *Sweep) search(ctx context.Context, c *sweepColumn) error {
	type trial struct {
		run      *result.Run
		scenario *scenario.Scenario
	}
	trials := map[float64]trial{}
	var err error
	for rate, more := c.ladder.next(); more && err == nil; rate, more = c.ladder.next() {
		var t trial
		if t.scenario, err = scaled(c.options.Scenario, rate); err != nil {
			break
		}
		if t.run, err = w.runOnce(ctx, c, t.scenario, rate); t.run != nil {
			trials[rate], c.ladder.steps = t, append(c.ladder.steps, stepOf(t.run, rate))
			if c.simulated() && w.options.Ceiling == 0 && mostWaiting(t.run) > mostSimulatedWaiters && !c.ladder.standing().barred {
				c.ladder.stopClimbing()
			}
		}
		if abort, ok := errors.AsType[*AbortError](err); ok {
			abort.Reason = fmt.Sprintf("in the step at %g/s, %s", rate, abort.Reason)
		}
	}
	if len(trials) == 0 {
		return err
	}
	shown, ending := c.ladder.outcome()
	if err != nil {
		ending = result.LimitStopped
	}
	c.ran, c.ranIn = trials[shown.Rate].run, trials[shown.Rate].scenario
	c.ran.Limit = w.limitOf(c, c.ladder.steps)
	c.ran.Limit.Ending, c.ran.Limit.ShownRate = ending, shown.Rate
	if shown.Outcome == probe.CheckPass {
		c.ran.LimitRate = &shown.Rate
	}
	return err
}

// mostWaiting estimates the most requests that were under way at once.
func mostWaiting(run *result.Run) float64 {
	if run.Latency == nil {
		return 0
	}
	herd, _ := run.LargestHerd()
	return max(float64(run.Plan.PeakRate)*time.Duration(run.Latency.Max).Seconds(), float64(herd.LambdaT))
}

func (w *Sweep) limitOf(c *sweepColumn, steps []result.Step) *result.Limit {
	limit := &result.Limit{Ceiling: c.ladder.ceiling, Steps: steps}
	if c.needsRecovery() {
		limit.Recovery = probe.Seconds(w.options.Recovery)
	}
	return limit
}

func stepOf(run *result.Run, rate float64) result.Step {
	step := result.Step{Rate: rate, Outcome: probe.Overall(run.Checks), Verdict: run.Verdict, Checks: run.Checks}
	// Every doubt about a late generator ends with this cure.
	blamesGenerator := func(reason string) bool { return strings.Contains(reason, "a core of its own") }
	wasLate := slices.ContainsFunc(run.Checks, func(c result.Check) bool { return slices.ContainsFunc(c.Reasons, blamesGenerator) })
	step.GeneratorShort = step.Outcome == probe.CheckInconclusive && (wasLate || run.Replies != nil && len(run.Replies.Shortages) > 0)
	return step
}
