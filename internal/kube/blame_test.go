package kube

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
)

func podFrom(t *testing.T, text string) *pod {
	t.Helper()
	p := new(pod)
	return must(p, json.Unmarshal([]byte(text), p))(t)
}

func inState(state string) string {
	return `{"status": {"containerStatuses": [{"name": "proxy", "state": {"running": {}}}, {"name": "stampede", "state": ` + state + `}]}}`
}

func TestAPodsTrouble(t *testing.T) {
	for _, c := range []struct {
		pod  string
		kind troubleKind
		what string
	}{
		{inState(`{"running": {}}`), none, ""},
		{inState(`{"terminated": {"exitCode": 0}}`), none, ""},
		{inState(`{"waiting": {"reason": "ContainerCreating"}}`), none, ""},
		{inState(`{"waiting": {"reason": "ErrImagePull", "message": "denied"}}`), stuck, "cannot pull its image: ErrImagePull: denied"},
		{inState(`{"waiting": {"reason": "CreateContainerError", "message": "no"}}`), stuck, "cannot start: CreateContainerError: no"},
		{inState(`{"terminated": {"exitCode": 137, "reason": "OOMKilled"}}`), died, "out of memory"},
		{inState(`{"terminated": {"exitCode": 128, "reason": "StartError", "message": "no /stampede"}}`), died, "code 128 (StartError: no /stampede)"},
		{`{"status": {"phase": "Failed", "reason": "Evicted", "message": "Low on disk."}}`, died, "Evicted: Low on disk"},
		{`{"metadata": {"deletionTimestamp": "x"}, "status": {"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}]}}`, died, "PreemptionByScheduler"},
	} {
		if got := podFrom(t, c.pod).trouble(); got.kind != c.kind || !strings.Contains(got.what, c.what) {
			t.Errorf("%s: got %+v, want kind %d and %q", c.pod, got, c.kind, c.what)
		}
	}
}

func TestThePodsThatTheJobStopsAreNotBlamed(t *testing.T) {
	w := watch{gone: []bool{false, false, true}, pods: []*pod{
		podFrom(t, `{"metadata": {"deletionTimestamp": "x"}}`),
		podFrom(t, inState(`{"terminated": {"exitCode": 2}}`)),
		podFrom(t, inState(`{"running": {}}`)),
	}}
	troubles, _ := w.troubles()
	if blamed := slices.Sorted(maps.Keys(troubles)); !slices.Equal(blamed, []int{1}) {
		t.Errorf("shards %v are blamed, want 1 alone", blamed)
	}
}
