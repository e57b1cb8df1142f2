package main

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func testLab(t *testing.T) *lab {
	cores, err := allowedCores()
	if err != nil {
		t.Fatal(err)
	}
	return &lab{dir: t.TempDir(), cores: cores, runs: 1}
}

func TestAChildIsPinned(t *testing.T) {
	l := testLab(t)
	_, status, err := l.measure(t.Context(), "cat", "/proc/self/status")
	if want := fmt.Sprintf("Cpus_allowed_list:\t%d\n", l.cores[0]); err != nil || !strings.Contains(string(status), want) {
		t.Errorf("want %q, got error %v and\n%s", want, err, status)
	}
}

func TestTheCostIsTheChilds(t *testing.T) {
	l := testLab(t)
	used, _, err := l.measure(t.Context(), "dd", "if=/dev/zero", "of=/dev/null", "bs=100MB", "count=1")
	if err != nil || used.peakMB < 99 || used.peakMB > 120 || used.cpu <= 0 {
		t.Errorf("a buffer of 100 MB cost %+v, with error %v", used, err)
	}
	used, _, err = l.measure(t.Context(), "sleep", "0.3")
	if err != nil || used.wall < 300*time.Millisecond || used.cpu > used.wall/2 {
		t.Errorf("sleeping cost %+v, with error %v", used, err)
	}
	if _, _, err := l.measure(t.Context(), "false"); err == nil {
		t.Error("a program that failed was measured")
	}
}
