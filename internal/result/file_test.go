package result

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/stampede/stampede/probe"
	"github.com/stampede/stampede/scenario"
)

func sample(t *testing.T) (r *Result, encoded string) {
	t.Helper()
	s := scenario.Default()
	s.Description, s.Name, s.Events = "a < b & c\x7f\u009b\u202e\ufeff", `\u003c`, []scenario.Event{{At: time.Second, Do: "expire"}}
	r = &Result{
		Format: Format, Version: "v1", StartedAt: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), Scenario: s,
		Plan: Plan{Requests: 10, Duration: probe.Seconds(1500 * time.Millisecond)},
		Runs: []Run{{
			Name: "[\n 1, 2 ]", Kind: HTTP, Replies: &Replies{Statuses: map[int]int64{200: 10}},
			Report: probe.Report{
				Verdict:  probe.Stampede,
				Reasons:  []string{"λ×T < 5"},
				Timeline: probe.Timeline{Width: 1, Arrivals: []int64{1, 0, 9}, Errors: []int64{0, 0, 0}, MaxLatency: []probe.Millis{1, 0, 2500000}},
			},
		}},
	}
	var out strings.Builder
	if err := Encode(&out, r); err != nil {
		t.Fatal(err)
	}
	return r, out.String()
}

// same compares scenarios as JSON, where an empty list and a missing one are alike.
func same(got, want *Result) bool {
	gotScenario, _ := json.Marshal(got.Scenario)
	wantScenario, _ := json.Marshal(want.Scenario)
	rest := *got
	rest.Scenario = want.Scenario
	return string(gotScenario) == string(wantScenario) && reflect.DeepEqual(&rest, want)
}

func loadText(t *testing.T, text string) (*Result, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.json")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestEncodeIsReadable(t *testing.T) {
	_, encoded := sample(t)
	for _, want := range []string{
		"{\n  \"format\": 1,\n", `"λ×T < 5"`, `"a < b & c\u007f\u009b\u202e\ufeff"`, `"arrivals": [1,0,9],`,
		`"max_latency_ms": [0.000001,0,2.5],`, `"amplification": null`,
	} {
		if !strings.Contains(encoded, want) {
			t.Errorf("no %s in %s", want, encoded)
		}
	}
}

func TestLoadGivesBackWhatWasSaved(t *testing.T) {
	want, _ := sample(t)
	dir := filepath.Join(t.TempDir(), "new", "folder")
	path, err := Save(dir, want)
	if err != nil || path != filepath.Join(dir, "result.json") {
		t.Fatal(path, err)
	}
	for _, name := range []string{path, dir} {
		if got, err := Load(name); err != nil || !same(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestLoadReadsRedirectedOutputOnWindows(t *testing.T) {
	want, encoded := sample(t)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(encoded, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{wide, "\ufeff" + encoded} {
		if got, err := loadText(t, text); err != nil || !same(got, want) {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestLoadNamesWhatIsWrong(t *testing.T) {
	_, whole := sample(t)
	for text, want := range map[string]string{
		"":                              "is empty",
		whole[:len(whole)/2]:            "is cut off",
		whole + whole:                   "goes on after",
		"name: hot-key\n":               "is not a stampede result, since it is not JSON",
		`[1, 2]`:                        `is not a stampede result, since it has no "format"`,
		`{"metrics": {}}`:               `is not a stampede result, since it has no "format"`,
		`{"format": 1}`:                 `is not a stampede result, since it has no "scenario"`,
		`{"format": 2, "runs": "many"}`: "has format 2, and this stampede reads up to format 1",
		`{"format": 1, "runs": "many"}`: "is damaged",

		strings.Replace(whole, `"stampede"`, `"fine"`, 1): "is damaged",
		strings.Replace(whole, `"http"`, `"HTTP"`, 1):     "is damaged",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), "saved.json "+want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	r, want := sample(t)
	dir := t.TempDir()
	path, err := Save(dir, r)
	if err != nil {
		t.Fatal(err)
	}
	full := errors.New("no space left on device")
	_, err = WriteFile(dir, FileName, func(w io.Writer) error {
		_, err := io.WriteString(w, "{")
		return errors.Join(err, full)
	})
	if !errors.Is(err, full) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
	got, _ := os.ReadFile(path)
	if entries, _ := os.ReadDir(dir); string(got) != want || len(entries) != 1 {
		t.Errorf("left %v, with %s", entries, got)
	}
}
