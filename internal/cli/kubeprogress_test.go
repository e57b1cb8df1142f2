package cli

import (
	"strings"
	"testing"
)

func TestAJobsProgressGoesOnAfterAMessage(t *testing.T) {
	var steps []string
	step := func(name string) func() { return func() { steps = append(steps, name) } }
	p := &jobProgress{show: func() func() {
		step("show")()
		return step("hide")
	}}
	p.around(step("created"))
	p.begin()
	p.around(step("warning"))
	p.end()
	p.around(step("stopping"))
	p.begin()
	p.end()
	if got, want := strings.Join(steps, " "), "created show hide warning show hide stopping"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
