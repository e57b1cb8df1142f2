package run

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// primingTime is what priming is spread over, or 0 to load the keys together.
func primingTime(s *scenario.Scenario) time.Duration {
	if s.Cache.Start == "staggered" {
		return s.Cache.TTL
	}
	return 0
}

// plannedPrime is nil without --prime.
func (v *interventions) plannedPrime() *result.Prime {
	if v.primer == nil {
		return nil
	}
	plan := &result.Prime{Keys: 1, Failures: map[string]int64{}}
	if s := v.options.Scenario; v.hasKey && s.KeyCount() > 1 {
		plan.Keys, plan.Over = s.KeyCount(), probe.Seconds(primingTime(s))
	}
	return plan
}

// prime requests each key once, and also returns those that it failed to load.
func (v *interventions) prime(ctx context.Context) (primed *result.Prime, cold []probe.Invalidation) {
	if primed = v.plannedPrime(); primed == nil {
		return nil, nil
	}
	defer v.primer.close()
	began, gap := time.Now(), max(time.Duration(primed.Over)/time.Duration(primed.Keys), v.primer.leastGap())
	var mu sync.Mutex // guards primed and cold
	forEach(ctx, primed.Keys, sideWidth, gap, func(key int) {
		status, err := v.primer.send(ctx, v.options.Scenario.KeyName(key))
		if status >= http.StatusBadRequest {
			err = fmt.Errorf("status %d", status)
		}
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			primed.Failed++
			primed.Failures[err.Error()]++
			cold = append(cold, probe.Invalidation{Key: key, Removed: true})
		}
	})
	primed.Took = probe.Seconds(time.Since(began))
	return primed, cold
}
