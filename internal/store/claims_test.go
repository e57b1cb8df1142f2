package store

import (
	"testing"
	"time"

	"github.com/stampede/stampede/internal/strategy"
)

func TestMemoryLeaseTokens(t *testing.T) {
	m := NewMemory(1, 0)
	lease := func(token uint64, now time.Duration) bool {
		granted, _ := m.Lease(0, token, now, now+time.Second)
		return granted
	}
	set := func(token uint64, now time.Duration) bool {
		stored, _ := m.SetLeased(0, token, strategy.Entry{}, now, time.Hour)
		return stored
	}
	for _, step := range []struct {
		what      string
		got, want bool
	}{
		{"the first lease", lease(1, 0), true},
		{"another in its interval", lease(2, time.Second-1), false},
		{"another after it", lease(3, time.Second), true},
		{"a set with the earlier token", set(1, time.Second), false},
		{"a set with the latest, after its interval", set(3, time.Minute), true},
		{"a set with a spent token", set(3, time.Minute), false},
	} {
		if step.got != step.want {
			t.Errorf("%s: got %v", step.what, step.got)
		}
	}
}
