package result

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stampede/stampede/probe"
)

var (
	kinds    = []Kind{Simulated, Live, HTTP}
	verdicts = []probe.Verdict{probe.Stampede, probe.Stalled, probe.Leaking, probe.Inconclusive, probe.Protected}
)

// Load reads a saved result, given the file or the folder that holds it.
func Load(path string) (*Result, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// PowerShell saves redirected output as UTF-16, with a byte order mark.
	r, err := decode(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return r, nil
}

// decode's errors follow the file's name.
func decode(in io.Reader) (*Result, error) {
	const cure = "give the " + FileName + " that `stampede run` saves"

	var data json.RawMessage
	var syntax *json.SyntaxError
	decoder := json.NewDecoder(in)
	switch err := decoder.Decode(&data); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("is empty: " + cure)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("is cut off before its end: copy it again, or repeat the run")
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("is not a stampede result, since it is not JSON (%w at byte %d): %s", err, syntax.Offset, cure)
	case err != nil:
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("goes on after its first JSON value, and a file holds one result: " + cure)
	}

	// The format is read alone, since a newer file may not fit these types.
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &head) != nil || head.Format < 1 {
		return nil, errors.New(`is not a stampede result, since it has no "format" number: ` + cure)
	}
	if head.Format > Format {
		return nil, fmt.Errorf("has format %d, and this stampede reads up to format %d: install a newer stampede", head.Format, Format)
	}

	var r Result
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("is damaged (%w): repeat the run", err)
	}
	if r.Scenario == nil {
		return nil, errors.New(`is not a stampede result, since it has no "scenario": ` + cure)
	}
	for _, run := range r.Runs {
		if !slices.Contains(kinds, run.Kind) || !slices.Contains(verdicts, run.Verdict) {
			return nil, fmt.Errorf("is damaged (run %q has kind %q and verdict %q, and one of those is unknown): repeat the run",
				run.Name, run.Kind, run.Verdict)
		}
	}
	return &r, nil
}
