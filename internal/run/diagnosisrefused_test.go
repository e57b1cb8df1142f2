package run

import (
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/sensor"
)

func TestRefusalsAreNotBlamedOnTheSensor(t *testing.T) {
	// An app that cannot reach the tap answers 500, and then the tap's doubt is right.
	for status, want := range map[int]string{401: "status 401", 404: "the path", 500: "the tap"} {
		run := result.Run{Replies: &result.Replies{Statuses: map[int]int64{status: 9}}}
		run.Requests.Scheduled, run.Requests.Failed, run.Doubts = 9, 9, []string{"no call passed through the tap"}
		if blameRefusals(&run); len(run.Doubts) != 1 || !strings.Contains(run.Doubts[0], want) {
			t.Errorf("%d: %q", status, run.Doubts)
		}
	}
}

func TestOnlyADatabasesCallsAreStatements(t *testing.T) {
	for path, want := range map[string]bool{"": true, "/0": false} {
		recorder, start := sensor.NewRecorder(), time.Now()
		recorder.Add(sensor.Subject{Label: "a call", Verb: "a call", Path: path}, start, start.Add(time.Second), false)
		seen := sight(parse(t, "duration: 10s"), SensorOptions{}, "test tap", recorder.Reading(), start, pageKeys)
		if seen.onlyStatements() != want {
			t.Errorf("path %q: want %v", path, want)
		}
	}
}
