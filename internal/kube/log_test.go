package kube

import (
	"bytes"
	"errors"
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
