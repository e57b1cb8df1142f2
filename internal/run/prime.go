package run

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// primingTime is what an endpoint's priming is spread over, or 0 to load its keys together.
func (e *endpoint) primingTime(s *scenario.Scenario) time.Duration {
	if s.Cache.Start == "staggered" && e.distinctKeys() > 1 {
		return e.longestTTL(s)
	}
	return 0
}

// plannedPrime is nil without --prime.
func (v *interventions) plannedPrime() *result.Prime {
	if !v.options.Prime {
		return nil
	}
	plan := &result.Prime{Failures: map[string]int64{}}
	for _, e := range v.endpoints {
		plan.Keys += e.distinctKeys()
		plan.Over = max(plan.Over, probe.Seconds(e.primingTime(v.options.Scenario)))
	}
	return plan
}

// prime requests each key once, and also returns those that it failed to load.
func (v *interventions) prime(ctx context.Context) (primed *result.Prime, cold []probe.Invalidation) {
	if primed = v.plannedPrime(); primed == nil {
		return nil, nil
	}
	s, began, client := v.options.Scenario, time.Now(), newSideClient(v.url, v.options, v.templates...)
	defer client.close()
	var mu sync.Mutex // guards primed and cold
	load := func(key int) {
		reply, err := client.send(ctx, v.templates[s.KeyStream(key)], s.KeyName(key))
		if err == nil && !reply.OK() {
			err = errors.New(reply.Cause())
		}
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			primed.Failed++
			primed.Failures[err.Error()]++
			cold = append(cold, probe.Invalidation{Key: key, Removed: true})
		}
	}
	// The endpoints share the width and the rate. They end together, so that a
	// short TTL does not run out while a long one is still being spread.
	shares := len(v.endpoints)
	var endpoints sync.WaitGroup
	for _, e := range v.endpoints {
		over, count := e.primingTime(s), e.distinctKeys()
		gap := max(over/time.Duration(count), client.leastGap()*time.Duration(shares))
		endpoints.Go(func() {
			sleepUntil(ctx, began.Add(time.Duration(primed.Over)-over))
			forEach(ctx, count, max(sideWidth/shares, 1), gap, func(i int) { load(e.first + i) })
		})
	}
	endpoints.Wait()
	primed.Took = probe.Seconds(time.Since(began))
	return primed, cold
}
