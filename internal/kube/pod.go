package kube

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// These types hold the little that is read of Kubernetes' objects.

type list[T any] struct{ Items []T }

type object struct{ Metadata metadata }

type metadata struct {
	Name, Namespace, UID string
	Annotations          map[string]string
	DeletionTimestamp    string
}

type event struct{ Reason, Message string }

type condition struct{ Type, Status, Reason, Message string }

type containerState struct {
	Waiting    *event
	Running    *struct{}
	Terminated *struct {
		ExitCode        int
		Reason, Message string
	}
}

type containerStatus struct {
	Name  string
	State containerState
}

type pod struct {
	Metadata metadata
	Spec     struct{ NodeName string }
	Status   struct {
		Phase, Reason, Message string
		Conditions             []condition
		ContainerStatuses      []containerStatus
	}
}

func (p *pod) index() (int, error) {
	return strconv.Atoi(p.Metadata.Annotations["batch.kubernetes.io/job-completion-index"])
}

// state is our container's, since a service mesh may add its own.
func (p *pod) state() containerState {
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == container {
			return status.State
		}
	}
	return containerState{}
}

func (p *pod) ended() bool {
	return p.state().Terminated != nil || p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed"
}

func (p *pod) running() bool {
	return !p.ended() && (p.state().Running != nil || p.Status.Phase == "Running" && p.state().Waiting == nil)
}

func (p *pod) condition(kind, status string) (condition, bool) {
	for _, c := range p.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return c, true
		}
	}
	return condition{}, false
}

// A trouble is why a Pod will give no whole result.
type trouble struct {
	kind       troubleKind
	what, cure string
}

type troubleKind int

// In the order of blame: the Job deletes the other Pods when one has died.
const (
	none  troubleKind = iota
	stuck             // it may yet start
	deleted
	vanished
	died
)

func (p *pod) trouble() trouble {
	state, status := p.state(), p.Status
	end := state.Terminated
	if end != nil && end.ExitCode == 0 || status.Phase == "Succeeded" {
		return trouble{}
	}
	if c, ok := p.condition("DisruptionTarget", "True"); ok {
		return trouble{kind: died, what: "was stopped by the cluster: " + because(c.Reason, c.Message)}
	}
	switch {
	case end != nil && end.Reason == "OOMKilled":
		return trouble{died, "ran out of memory (OOMKilled)", "raise --memory, or use more shards"}
	case status.Reason != "":
		return trouble{kind: died, what: "was stopped by its node: " + because(status.Reason, status.Message)}
	case p.Metadata.DeletionTimestamp != "":
		return trouble{kind: deleted, what: "was deleted"}
	case end != nil:
		return trouble{kind: died, what: fmt.Sprintf("exited with code %d (%s)", end.ExitCode, because(cmp.Or(end.Reason, "Error"), end.Message))}
	case status.Phase == "Failed":
		return trouble{kind: died, what: "failed: " + cmp.Or(status.Message, "the cluster gives no reason")}
	case state.Waiting != nil:
		return waitingTrouble(*state.Waiting)
	}
	if c, ok := p.condition("PodScheduled", "False"); ok {
		return trouble{stuck, "cannot be scheduled: " + because(c.Reason, c.Message),
			"check --cpu, --memory and --node-selector or, to wait for new nodes, raise --patience and --lead"}
	}
	return trouble{}
}

func waitingTrouble(waiting event) trouble {
	reason := because(waiting.Reason, waiting.Message)
	switch waiting.Reason {
	case "", "ContainerCreating", "PodInitializing":
		return trouble{}
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable":
		return trouble{stuck, "cannot pull its image: " + reason, "check --image and, for a private registry, --pull-secret"}
	}
	return trouble{kind: stuck, what: "cannot start: " + reason}
}

func because(reason, message string) string {
	return strings.Trim(reason+": "+message, ": .\n")
}
