//go:build linux

package testserver

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"time"
)

// A kubelet stands in for the real one, which needs a container runtime, on
// every node. It runs each bound Pod as a process, reports on it through the
// API and serves its log. What it cannot do, it refuses.
type kubelet struct {
	cluster *Cluster
	images  map[string]string

	mu   sync.Mutex
	pods []*Pod // every one ever seen, oldest first
}

// A Pod is one that was bound to a node.
type Pod struct {
	Name, Namespace, Node string

	object  podObject
	dir     string
	deleted chan time.Duration // gives the grace period
	killed  chan struct{}
	started chan struct{}
	ended   chan struct{}
	log     containerLog
}

// NodeCores is what each node has to give.
const NodeCores = 64

func startKubelet(c *Cluster, certificate tls.Certificate, images map[string]string) *kubelet {
	k := &kubelet{cluster: c, images: images}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", k.serveLog)
	logs := httptest.NewUnstartedServer(routes)
	logs.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	logs.StartTLS()
	c.t.Cleanup(logs.Close)

	for _, name := range []string{"node-a", "node-b", "node-c"} {
		must(c.t, c.call(http.MethodPost, "/api/v1/nodes", fmt.Appendf(nil, `{
			"metadata": {"name": %q, "labels": {"kubernetes.io/hostname": %[1]q, "kubernetes.io/os": "linux"}},
			"status": {
				"capacity": {"cpu": "%d", "memory": "256Gi", "ephemeral-storage": "100Gi", "pods": "110"},
				"conditions": [{"type": "Ready", "status": "True"}],
				"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
				"daemonEndpoints": {"kubeletEndpoint": {"Port": %d}}}}`,
			name, NodeCores, logs.Listener.Addr().(*net.TCPAddr).Port), nil))
	}

	var workers sync.WaitGroup
	workers.Go(func() {
		for ctx := c.t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			k.check(k.sync(ctx, &workers))
		}
	})
	c.t.Cleanup(workers.Wait)
	return k
}

// sync starts the Pods that are new, and tells those that are being deleted.
func (k *kubelet) sync(ctx context.Context, workers *sync.WaitGroup) error {
	var list struct{ Items []podObject }
	if err := k.cluster.call(http.MethodGet, "/api/v1/pods?fieldSelector=spec.nodeName!=", nil, &list); err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	listed := map[string]podObject{}
	for _, object := range list.Items {
		listed[object.Metadata.UID] = object
	}
	for _, p := range k.pods {
		object, exists := listed[p.object.Metadata.UID]
		delete(listed, p.object.Metadata.UID)
		if !exists {
			offer(p.deleted, 0)
		} else if grace := object.Metadata.DeletionGracePeriodSeconds; grace != nil {
			offer(p.deleted, time.Duration(*grace)*time.Second)
		}
	}
	for _, object := range listed {
		dir, err := os.MkdirTemp(k.cluster.dir, "pod")
		if err != nil {
			return err
		}
		p := &Pod{
			Name: object.Metadata.Name, Namespace: object.Metadata.Namespace, Node: object.Spec.NodeName, object: object, dir: dir,
			deleted: make(chan time.Duration, 1), killed: make(chan struct{}, 1), started: make(chan struct{}), ended: make(chan struct{}),
		}
		k.pods = append(k.pods, p)
		workers.Go(func() { k.tend(ctx, p) })
	}
	return nil
}

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

// tend sees a Pod through its life.
func (k *kubelet) tend(ctx context.Context, p *Pod) {
	k.report(p, waiting("ContainerCreating", ""))
	state := k.run(ctx, p)
	close(p.ended)
	k.report(p, state)
	select {
	case <-ctx.Done():
		return
	case <-p.deleted:
	}
	if state.Waiting != nil {
		k.report(p, containerState{Terminated: &stateDetail{
			Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated", ExitCode: 137,
		}})
	}
	k.check(k.cluster.call(http.MethodDelete, p.path()+"?gracePeriodSeconds=0", nil, nil))
}

func waiting(reason, message string) containerState {
	return containerState{Waiting: &stateDetail{Reason: reason, Message: message}}
}

func (k *kubelet) report(p *Pod, state containerState) {
	container, ready := p.object.Spec.Containers[0], "False"
	if state.Running != nil {
		ready = "True"
	}
	k.check(k.cluster.call(http.MethodPatch, p.path()+"/status", fmt.Appendf(nil, `{"status": {
		"phase": %q, "conditions": [{"type": "Ready", "status": %q}],
		"containerStatuses": [{"name": %q, "image": %q, "ready": %t, "state": %s}]}}`,
		state.phase(), ready, container.Name, container.Image, state.Running != nil, state.json()), nil))
}

// check fails the test, unless the Pod has merely gone.
func (k *kubelet) check(err error) {
	if err != nil && !isNotFound(err) {
		k.cluster.t.Errorf("the stand-in kubelet: %v", err)
	}
}

func (p *Pod) path() string { return "/api/v1/namespaces/" + p.Namespace + "/pods/" + p.Name }

// Pods returns every Pod of a namespace that was ever bound to a node, deleted or not.
func (c *Cluster) Pods(namespace string) (pods []*Pod) {
	c.nodes.mu.Lock()
	defer c.nodes.mu.Unlock()
	for _, p := range c.nodes.pods {
		if p.Namespace == namespace {
			pods = append(pods, p)
		}
	}
	return pods
}

// Kill ends the Pod's process as the kernel does one that is out of memory.
func (p *Pod) Kill() { offer(p.killed, struct{}{}) }

// Running reports whether the Pod has a process now.
func (p *Pod) Running() bool { return isClosed(p.started) && !isClosed(p.ended) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
