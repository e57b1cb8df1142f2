package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
)

const (
	pollEvery = 500 * time.Millisecond
	// grace is how long Kubernetes gives a deleted Pod before it kills it.
	grace = 30 * time.Second
	// maxMargin is the time kept, before the start, to call the run off.
	maxMargin = 3 * time.Second
)

// Options say how a Job is run.
type Options struct {
	Cluster Cluster
	// Patience is how long a Pod may be refused, unschedulable or without its image.
	Patience time.Duration
	// Say gets a line for each step and warning.
	Say func(line string)
}

// An Outcome is what came back.
type Outcome struct {
	// Results are in the order of the shards, and leave out those that gave none.
	Results []*result.Result
	// Failures name the Pods that gave no whole result, with their reasons.
	Failures []string
}

// A watch is a Job that is in a cluster.
type watch struct {
	*Job
	Options
	kubectl kubectl
	uid     string

	pods      []*pod // by shard, as last seen; nil until there is one
	gone      []bool
	blamed    map[int]trouble
	following chan struct{} // closed when the logs have ended; nil until then followed
	removed   bool
}

// Counts is safe to call during Run.
func (j *Job) Counts() Counts { return j.logs.counts() }

// Run creates the objects, follows the Pods to their end, and removes the
// objects, whatever happens. An error means that there is no result. If ctx ends
// after the start, the Pods are stopped and their partial results collected.
func (j *Job) Run(ctx context.Context, options Options) (Outcome, error) {
	k, err := newKubectl(ctx, options.Cluster, j.spec.Namespace, j.hider)
	if err != nil {
		return Outcome{}, err
	}
	w := &watch{Job: j, Options: options, kubectl: k, pods: make([]*pod, j.spec.Shards), gone: make([]bool, j.spec.Shards)}
	cutoff := j.spec.Start.Add(-min(maxMargin, time.Until(j.spec.Start)/4))

	// Winding down must outlast an interrupt.
	lasting, stopFollowing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopFollowing()
	defer w.remove(lasting)
	if err = w.create(ctx); err == nil {
		err = w.awaitPods(ctx, cutoff)
	}
	if ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	} else if err != nil {
		return Outcome{}, err
	}

	w.following = make(chan struct{})
	go func() {
		defer close(w.following)
		j.logs.follow(lasting, w.kubectl, j.Selector(), j.spec.Shards)
	}()
	w.Say(fmt.Sprintf("%s running on %s; the load starts in %s", units.Plural(int64(j.spec.Shards), "Pod"),
		units.Plural(w.nodes(), "node"), units.Duration(max(0, time.Until(j.spec.Start)).Round(time.Second))))
	w.awaitEnd(ctx)
	if time.Now().Before(j.spec.Start) {
		if ctx.Err() != nil {
			return Outcome{}, ctx.Err()
		}
		return Outcome{}, w.callOff(w.explain(ctx, w.blamed))
	}
	return w.collect(lasting), nil
}

// create makes the Job first, so that it owns the other objects from their
// first instant, and they expire with it. A kubelet waits for them.
func (w *watch) create(ctx context.Context) error {
	job, err := ask[object](ctx, w.kubectl, w.render("job", ""), "create", "-f", "-")
	if err != nil {
		return fmt.Errorf("cannot create the Job%s: %w", w.where(), err)
	}
	w.uid, w.kubectl.namespace = job.Metadata.UID, job.Metadata.Namespace
	if _, err := w.kubectl.call(ctx, w.render("data", w.uid), "create", "-f", "-"); err != nil {
		return fmt.Errorf("cannot give the Job its scenario%s: %w", w.where(), err)
	}
	w.Say("created Job " + w.Name + w.where())
	return nil
}

func (w *watch) where() string {
	var parts []string
	if w.kubectl.namespace != "" {
		parts = append(parts, "namespace "+w.kubectl.namespace)
	}
	if w.kubectl.Context != "" {
		parts = append(parts, "context "+w.kubectl.Context)
	}
	if len(parts) == 0 {
		return ""
	}
	return " in " + strings.Join(parts, " of ")
}

func (w *watch) nodes() int64 {
	nodes := map[string]bool{}
	for _, p := range w.pods {
		nodes[p.Spec.NodeName] = true
	}
	return int64(len(nodes))
}

// poll looks at the Pods. It keeps to the first of each shard, since a second
// would come too late to send anything.
func (w *watch) poll(ctx context.Context) error {
	found, err := ask[list[*pod]](ctx, w.kubectl, nil, "get", "pods", "--selector="+w.Selector())
	if err != nil {
		return fmt.Errorf("cannot list the Pods: %w", err)
	}
	for shard, p := range w.pods {
		w.gone[shard] = p != nil
	}
	for _, p := range found.Items {
		shard, err := p.index()
		if err == nil && 0 <= shard && shard < len(w.pods) && (w.pods[shard] == nil || w.pods[shard].Metadata.Name == p.Metadata.Name) {
			w.pods[shard], w.gone[shard] = p, false
		}
	}
	return nil
}

// pause reports false if ctx ends first. A longer list of Pods is asked for less often.
func (w *watch) pause(ctx context.Context) bool {
	select {
	case <-time.After(pollEvery * time.Duration(1+len(w.pods)/100)):
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *watch) isRunning(shard int) bool {
	return w.pods[shard] != nil && !w.gone[shard] && w.pods[shard].running()
}

// shards lists those of which something holds.
func (w *watch) shards(holds func(shard int) bool) (shards []int) {
	for shard := range w.pods {
		if holds(shard) {
			shards = append(shards, shard)
		}
	}
	return shards
}

// awaitPods returns nil once every Pod runs, and their logs are known to be readable.
func (w *watch) awaitPods(ctx context.Context, cutoff time.Time) error {
	stuckSince := map[int]time.Time{}
	lastSaid := time.Now()
	for more := true; more; more = w.pause(ctx) {
		err := w.poll(ctx)
		running := len(w.shards(w.isRunning))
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

// awaitEnd returns when every Pod has ended, one has failed, or ctx ends.
func (w *watch) awaitEnd(ctx context.Context) {
	for warned := false; w.pause(ctx); {
		if err := w.poll(ctx); err != nil && ctx.Err() == nil && !warned {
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

// collect stops the Pods that still run, and gathers what each has to say.
func (w *watch) collect(ctx context.Context) (outcome Outcome) {
	running := w.shards(w.isRunning)
	if len(running) == 0 {
		w.awaitLogs(grace)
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
		w.awaitLogs(2 * time.Second)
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

func (w *watch) awaitLogs(limit time.Duration) {
	select {
	case <-w.following:
	case <-time.After(limit):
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
