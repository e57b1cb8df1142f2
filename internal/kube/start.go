package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// awaitPods returns nil once every Pod runs, and their logs are known to be readable.
func (w *watch) awaitPods(ctx context.Context, cutoff time.Time) error {
	stuckSince := map[int]time.Time{}
	lastSaid := time.Now()
	for more := true; more; more = w.pause(ctx) {
		err := w.poll(ctx)
		running := len(w.shards(w.hasStarted))
		troubles, worst := w.troubles()
		if err == nil && worst > stuck {
			return w.callOff(w.explain(ctx, troubles))
		}
		if err == nil && running == len(w.pods) {
			if _, err = w.kubectl.call(ctx, nil, "logs", w.pods[0].Metadata.Name, "--container="+container, "--limit-bytes=1"); err == nil {
				return nil
			}
			err = fmt.Errorf("cannot read the Pods' logs, which carry their results: %w", err)
		}
		isLate := time.Now().After(cutoff)
		if isForbidden(err) || err != nil && isLate {
			return w.callOff([]string{err.Error()})
		}
		w.addRefusals(ctx, troubles)
		if w.outOfPatience(troubles, stuckSince) {
			return w.callOff(w.explain(ctx, troubles))
		}
		if isLate {
			w.addStragglers(ctx, troubles)
			return w.callOff(w.explain(ctx, troubles))
		}
		if time.Since(lastSaid) > 5*time.Second {
			lastSaid = time.Now()
			line := fmt.Sprintf("%d of %s running", running, units.Plural(int64(len(w.pods)), "Pod"))
			w.Say(strings.Join(append([]string{line}, w.explain(ctx, troubles)...), "; "))
		}
	}
	return ctx.Err()
}

func (w *watch) outOfPatience(troubles map[int]trouble, since map[int]time.Time) (out bool) {
	for shard := range w.pods {
		if _, isStuck := troubles[shard]; !isStuck {
			delete(since, shard)
			continue
		}
		if since[shard].IsZero() {
			since[shard] = time.Now()
		}
		out = out || time.Since(since[shard]) >= w.Patience
	}
	return out
}

// callOff says each reason, and returns the error that ends the run.
func (w *watch) callOff(reasons []string) error {
	for _, reason := range reasons {
		w.Say(reason)
	}
	if time.Now().Before(w.spec.Start) {
		return errors.New("the run was called off before its start")
	}
	return errors.New("the run was called off, too late to keep the other Pods from sending some of their load")
}
