package kube

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// awaitEnd returns when every Pod has ended, one has failed, or ctx ends. If the
// logs break off, it follows them again, until lasting ends.
func (w *watch) awaitEnd(ctx, lasting context.Context) {
	for warned := false; w.pause(ctx); {
		switch err := w.poll(ctx); {
		case err == nil && slices.ContainsFunc(w.shards(w.isRunning), w.lacksResult):
			w.follow(lasting)
		case err != nil && ctx.Err() == nil && !warned:
			warned = true
			w.Say(fmt.Sprintf("warning: %v; the run goes on", err))
		}
		if troubles, worst := w.troubles(); worst > stuck {
			w.blamed = troubles
			return
		}
		running := w.shards(w.isRunning)
		if len(running) == 0 {
			return
		}
		if time.Now().After(w.spec.deadline()) {
			w.blamed = map[int]trouble{}
			for _, shard := range running {
				w.blamed[shard] = trouble{kind: died, what: "had not ended by its deadline"}
			}
			return
		}
	}
}

func (w *watch) lacksResult(shard int) bool {
	return w.logs.log(w.pods[shard].Metadata.Name).result == nil
}

// collect stops the Pods that still run, and gathers what each has to say.
func (w *watch) collect(ctx context.Context) (outcome Outcome) {
	running := w.shards(w.isRunning)
	if len(running) == 0 {
		w.awaitLogs()
	}
	w.fetch(ctx, w.shards(func(shard int) bool { return !slices.Contains(running, shard) }))
	// Worded before the Pods are deleted, and their logs with them.
	for shard := range w.blamed {
		if r := w.logs.log(w.pods[shard].Metadata.Name).result; r != nil && (r.Aborted != nil || !r.Partial) {
			delete(w.blamed, shard)
		}
	}
	outcome.Failures = w.explain(ctx, w.blamed)
	if len(running) > 0 {
		w.Say("stopping the Pods, and collecting what they have measured")
		w.remove(ctx)
		w.awaitLogs()
	}

	silent := map[int]trouble{}
	for shard, p := range w.pods {
		log := w.logs.log(p.Metadata.Name)
		_, named := w.blamed[shard]
		switch {
		case log.result != nil:
			outcome.Results = append(outcome.Results, log.result)
		case named:
		case log.fault != nil:
			silent[shard] = trouble{what: "gave no result: " + log.fault.Error()}
		default:
			silent[shard] = trouble{what: "ended with no result in its log"}
		}
	}
	w.relayMessages()
	outcome.Failures = append(outcome.Failures, w.explain(ctx, silent)...)
	return outcome
}

// awaitLogs waits for as long as large results keep coming. It is brief if a
// Pod has not stopped, since its log will not end.
func (w *watch) awaitLogs() {
	const trickle = 64 << 10 // bytes, which is more than messages and progress come to
	limit := grace
	if len(w.shards(w.isRunning)) > 0 {
		limit = time.Second
	}
	for flowing := true; flowing; {
		before := w.logs.followed.Load()
		select {
		case <-w.following:
			return
		case <-time.After(limit):
			flowing = w.logs.followed.Load()-before > trickle
		}
	}
}

func (w *watch) fetch(ctx context.Context, shards []int) {
	var names []string
	for _, shard := range shards {
		if w.pods[shard] != nil && !w.gone[shard] {
			names = append(names, w.pods[shard].Metadata.Name)
		}
	}
	w.logs.fetch(ctx, w.kubectl.detached(), names)
}

// relayMessages passes on, once each, the warnings of the shards that ran.
func (w *watch) relayMessages() {
	said := map[string]bool{}
	for shard, p := range w.pods {
		if log := w.logs.log(p.Metadata.Name); log.result != nil {
			for _, message := range log.messages {
				if !said[message] && len(said) < maxMessages {
					said[message] = true
					w.Say(fmt.Sprintf("shard %d: %s", shard, w.kubectl.quote(message)))
				}
			}
		}
	}
}

// remove deletes the objects, and waits until no Pod can be sending.
func (w *watch) remove(ctx context.Context) {
	if w.removed {
		return
	}
	w.removed, w.kubectl = true, w.kubectl.detached()
	kinds := "job,configmap"
	if len(w.payload.secret.items) > 0 {
		kinds += ",secret"
	}
	ctx, cancel := context.WithTimeout(ctx, grace+5*time.Second)
	defer cancel()
	_, err := w.kubectl.call(ctx, nil, "delete", kinds, w.Name, "--ignore-not-found", "--cascade=background", "--wait=false")
	switch {
	case w.uid == "": // if there is a Job after all, it cannot start without its ConfigMap
		return
	case err != nil:
		w.Say(fmt.Sprintf("warning: cannot clean up: %v; the objects expire by themselves, or type: kubectl delete job %s --namespace %s", err, w.Name, w.kubectl.namespace))
		return
	}
	for len(w.shards(w.isRunning)) > 0 && w.pause(ctx) {
		_ = w.poll(ctx) // tried again, until ctx ends
	}
	if running := w.shards(w.isRunning); len(running) > 0 {
		w.Say(fmt.Sprintf("warning: %s was deleted, but is not known to have stopped", w.name(running[0])))
	}
}
