//go:build linux

package testserver

import (
	"encoding/json"
	"io/fs"
	"time"
)

// These are the parts of a Pod that a node reads and writes.

type podObject struct {
	Metadata struct {
		Name, Namespace, UID       string
		Labels, Annotations        map[string]string
		DeletionGracePeriodSeconds *int // set once the Pod is being deleted
	}
	Spec struct {
		NodeName                   string
		Containers, InitContainers []containerSpec
		Volumes                    []volumeSpec
		SecurityContext            securityContext
	}
}

type containerSpec struct {
	Name, Image, WorkingDir string
	Command, Args           []string
	Env                     []envSpec
	EnvFrom                 []struct {
		Prefix                  string
		SecretRef, ConfigMapRef *reference
	}
	VolumeMounts                                     []struct{ Name, MountPath, SubPath string }
	SecurityContext                                  securityContext
	TerminationMessagePath, TerminationMessagePolicy string
}

type envSpec struct {
	Name, Value string
	ValueFrom   *struct {
		FieldRef                      *struct{ FieldPath string }
		SecretKeyRef, ConfigMapKeyRef *reference
	}
}

type reference struct{ Name, Key string }

type securityContext struct{ RunAsUser, RunAsGroup, FSGroup int }

type volumeSpec struct {
	Name              string
	EmptyDir          *struct{}
	Secret, ConfigMap *volumeSource
}

type volumeSource struct {
	Name, SecretName string
	DefaultMode      fs.FileMode
	Items            []volumeItem
}

type volumeItem struct{ Key, Path string }

// A containerState has one of its fields set.
type containerState struct {
	Waiting    *stateDetail `json:"waiting"`
	Running    *stateDetail `json:"running"`
	Terminated *stateDetail `json:"terminated"`
}

type stateDetail struct {
	Reason     string    `json:"reason,omitempty"`
	Message    string    `json:"message,omitempty"`
	ExitCode   int       `json:"exitCode,omitempty"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	FinishedAt time.Time `json:"finishedAt,omitzero"`
}

func (s containerState) phase() string {
	switch {
	case s.Waiting != nil:
		return "Pending"
	case s.Running != nil:
		return "Running"
	case s.Terminated.ExitCode == 0:
		return "Succeeded"
	}
	return "Failed"
}

func (s containerState) json() []byte {
	text, _ := json.Marshal(s) // strings, numbers and times cannot fail
	return text
}
