package result

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/histogram"
	"github.com/stampede/stampede/probe"
)

func encoded(t *testing.T, r *Result) string {
	t.Helper()
	var out strings.Builder
	if err := Encode(&out, r); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestLoadNamesTheDamage(t *testing.T) {
	r, _ := sample(t)
	h := histogram.New()
	h.Record(5 * time.Millisecond)
	run := &r.Runs[0]
	run.Name, run.Latency, run.Requests = "a", probe.Summarise(h), probe.Requests{Scheduled: 3, OK: 2, Failed: 1}
	run.Checks = []Check{{Check: "p99 < 1ms", Outcome: probe.CheckFail}}
	whole := encoded(t, r)
	if _, err := loadText(t, whole); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, edited, want string }{
		{`"p99": 5`, `"p99": null`, "runs.0.latency_ms lacks a percentile"},
		{`"p99": 5`, `"p99": 1e300`, "runs.0.latency_ms.p99 is out of range"},
		{`"hdr": "HIST`, `"hdr": "MIST`, "runs.0.latency_ms has an hdr that is not a histogram"},
		{`"count": 1,` + "\n        " + `"p50"`, `"count": 2, "p50"`, "runs.0.latency_ms has a count of 2, and an hdr of 1"},
		{`"duration_s": 1.5`, `"duration_s": null`, "plan has no duration_s"},
		{`"failed": 1`, `"failed": null`, "runs.0.requests do not add up"},
		{`"ok": 2`, `"ok": "2"`, "requests.ok cannot be a JSON string"},
		{`"200": 10`, `"200": -1`, "runs.0.replies.statuses.200 is out of range"},
		{`[1,0,9]`, `[1,0]`, "runs.0.timeline has arrays of different lengths"},
		{`[1,0,9]`, "[" + strings.Repeat("0,", maxSlices) + "0]", "runs.0.timeline has 1201 slices"},
		{`"width_ms": 0.000001`, `"width_ms": 0`, "runs.0.timeline has a width_ms that is out of range"},
		{`"outcome": "fail"`, `"outcome": "fine"`, `runs.0.checks.0 has the unknown outcome "fine"`},
		{`"runs": [`, `"runs": [null,`, "runs.0 has the unknown verdict"},
		{`"runs": [`, `"runs": [{"name": "a", "kind": "http", "verdict": "stalled"},`, `two runs are named "a"`},
		{`"runs": [`, `"runs": [` + strings.Repeat("{},", maxRuns), "has 1001 runs, above the limit"},
		{`"runs": [`, `"sources": [{"label": "x", "plan": {"duration_s": 1}}], "runs": [`, "sources.0 is not the head of a result"},
		{`"runs": [`, `"sources": [{"scenario": {"seed": 1}, "plan": {"duration_s": 1}, "columns": {"b": "b"}}], "runs": [`, "sources do not list the columns"},
	} {
		if _, err := loadText(t, strings.Replace(whole, c.old, c.edited, 1)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40s: got %v, want %q", c.edited, err, c.want)
		}
	}
}

func TestLoadRefusesAHugeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), FileName)
	if err := os.WriteFile(path, nil, 0o644); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); err == nil || !strings.Contains(err.Error(), "larger than the limit of 256 MB") {
		t.Errorf("got %v", err)
	}
}
