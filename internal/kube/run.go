package kube

import (
	"context"
	"fmt"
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
	// Ended is called when the load is over, or is about to be stopped.
	Ended func()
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
	following chan struct{} // closed when the logs have ended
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

	w.follow(lasting)
	w.Say(fmt.Sprintf("%s running on %s; the load starts in %s", units.Plural(int64(j.spec.Shards), "Pod"),
		units.Plural(w.nodes(), "node"), units.Duration(max(0, time.Until(j.spec.Start)).Round(time.Second))))
	w.awaitEnd(ctx, lasting)
	w.Ended()
	switch early := time.Now().Before(j.spec.Start); {
	case early && ctx.Err() != nil:
		return Outcome{}, ctx.Err()
	case early && len(w.blamed) > 0:
		return Outcome{}, w.callOff(w.explain(ctx, w.blamed))
	}
	return w.collect(lasting), nil
}

// follow begins to read the logs, unless that is under way.
func (w *watch) follow(ctx context.Context) {
	if w.following != nil {
		select {
		case <-w.following:
		default:
			return
		}
	}
	ended, k := make(chan struct{}), w.kubectl
	w.following = ended
	go func() {
		defer close(ended)
		w.logs.follow(ctx, k, w.Job)
	}()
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

func (w *watch) hasStarted(shard int) bool {
	return w.isRunning(shard) || w.pods[shard] != nil && w.pods[shard].ended()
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
