package run

import (
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

// plannedShard is never run, so it touches no socket.
func plannedShard(t *testing.T) *Job {
	t.Helper()
	s := scenario.Default()
	if err := s.Set("traffic.0.rate", "3000"); err != nil {
		t.Fatal(err)
	}
	job, err := New(t.Context(), Options{Scenario: s, Targets: []Target{{URL: "http://shop.test/"}}, Shard: Shard{Index: 1, Count: 10}})
	if err != nil {
		t.Fatal(err)
	}
	return job
}

func TestAShardNeedsConsentForTheWholePlan(t *testing.T) {
	job := plannedShard(t)
	if own := job.targets[0].sender.Plan.PeakRate; own > consentRate || job.NeedsConsent() == nil {
		t.Errorf("at %d/s of %d/s, got %v", own, job.plan.PeakRate, job.NeedsConsent())
	}
}

func TestNeitherAShardNorItsStreamsAreProtected(t *testing.T) {
	job := plannedShard(t)
	c := job.targets[0]
	c.judged, c.run = true, result.Run{Report: probe.Report{Verdict: probe.Protected}}
	c.run.Streams = append(c.run.Streams, probe.StreamReport{Report: c.run.Report})
	job.doubtShare()
	for _, report := range []probe.Report{c.run.Report, c.run.Streams[0].Report} {
		if report.Verdict != probe.Inconclusive || !strings.Contains(strings.Join(report.Reasons, " "), "stampede merge") {
			t.Errorf("%s: %q", report.Verdict, report.Reasons)
		}
	}
}
