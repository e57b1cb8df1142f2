package kube

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/scenario"
)

func readLog(text string) (log shardLog) {
	eachLine(strings.NewReader(text), log.take)
	return log
}

func TestOnlyAWholeResultIsTakenFromALog(t *testing.T) {
	command := strings.Repeat("x", 2<<20)
	var written bytes.Buffer
	WriteCounts(&written, Counts{Errors: 7})
	if err := WriteResult(&written, &result.Result{Format: result.Format, Scenario: scenario.Default(), Command: command, Plan: result.Plan{Duration: 1e9}}); err != nil {
		t.Fatal(err)
	}
	whole := written.String()

	log := readLog("stampede: warning: {a}\n{\"level\":\"info\"}\n" + strings.ReplaceAll(whole, "\n", "\r\nnoise\n"))
	if log.result == nil || log.result.Command != command || log.counts.Errors != 7 {
		t.Errorf("among other lines, the result is lost: %v", log.fault)
	}
	for name, text := range map[string]string{
		"cut off":     whole[:len(whole)/2],
		"rotated":     whole[len(whole)/2:],
		"no checksum": strings.Split(whole, checksumPrefix)[0],
		"interleaved": strings.Replace(whole, "xx", "xstampede: savedx", 1),
	} {
		if log := readLog(text); log.result != nil || !errors.Is(log.fault, errDamaged) {
			t.Errorf("%s: got the fault %v, want a damaged result", name, log.fault)
		}
	}
}

// The old file's part is followed, among other Pods' lines, and the new file is fetched.
func TestAResultSurvivesTheRotationOfItsLog(t *testing.T) {
	command := strings.Repeat("é [pod/x/stampede] ", 5)
	var written bytes.Buffer
	WriteCounts(&written, Counts{})
	begin := written.Len()
	if err := WriteResult(&written, &result.Result{Format: result.Format, Scenario: scenario.Default(), Command: command, Plan: result.Plan{Duration: 1e9}}); err != nil {
		t.Fatal(err)
	}
	whole := written.String()
	end, middle := strings.LastIndex(whole, checksumPrefix), strings.Index(whole, "é")
	for _, cut := range []int{begin + len(`{"format":`), middle, middle + 1, middle + 2, middle + 3, middle + 9, end - 2, end - 1, end} {
		var prefixed strings.Builder
		for line := range strings.Lines(whole[:cut]) {
			prefixed.WriteString("[pod/job-0/stampede] " + line + `[pod/job-1/stampede] progress {"errors":3}` + "\n")
		}
		for _, fetchFirst := range []bool{false, true} {
			c := collector{logs: map[string]*shardLog{}}
			readings := []func(){
				func() { c.takePrefixed(strings.NewReader(prefixed.String()), "job") },
				func() { c.takeFetched("job-0", []byte(whole[cut:]), nil) },
			}
			if fetchFirst {
				slices.Reverse(readings)
			}
			for _, read := range readings {
				read()
			}
			if log := c.log("job-0"); log.result == nil || log.result.Command != command || len(log.messages) > 0 || c.counts().Errors != 3 {
				t.Errorf("rotated at byte %d: got the fault %v, the messages %q and %+v", cut, log.fault, log.messages, c.counts())
			}
		}
	}
}

func TestLastWords(t *testing.T) {
	for text, want := range map[string]string{
		"stampede: slow\nprogress {}\nstampede: cannot connect\n": "cannot connect",
		"stampede: slow\npanic: oops\n\ngoroutine 1 [running]:\n": "panic: oops",
		"exec /stampede: exec format error\n":                     "exec /stampede: exec format error",
		"progress {}\n":                                           "",
	} {
		if log := readLog(text); log.lastWords() != want {
			t.Errorf("%q: got %q, want %q", text, log.lastWords(), want)
		}
	}
}
