package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/stampede/stampede/internal/report"
	"github.com/stampede/stampede/internal/result"
)

// outputFlags are those that say where a result goes.
type outputFlags struct {
	json bool
	dir  string
}

func (f *outputFlags) define(g *pflag.FlagSet) {
	g.BoolVar(&f.json, "json", false, "print the result as JSON, and nothing else")
	g.StringVar(&f.dir, "out", "", "save the result in `DIR` (default out/SCENARIO/TIME)")
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN_.-]+`)

// reserve makes the folder before the run, so that a bad one costs no load.
// release removes the folders it made if nothing was saved in them.
func (f *outputFlags) reserve(name string) (release func(), err error) {
	stamped := f.dir == ""
	if stamped {
		name = strings.Trim(unsafeInName.ReplaceAllString(name, "-"), ".-")
		f.dir = filepath.Join("out", fmt.Sprintf("%.60s", name))
	}
	var made []string // the innermost first
	for dir := filepath.Clean(f.dir); isMissing(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		made = append(made, dir)
	}
	release = func() {
		for _, dir := range made {
			_ = os.Remove(dir) // which refuses a folder that holds anything
		}
	}
	if err = os.MkdirAll(f.dir, 0o777); err == nil && stamped {
		if f.dir, err = makeStampedFolder(f.dir); err == nil {
			made = slices.Insert(made, 0, f.dir)
		}
	}
	if err == nil {
		err = checkWritable(f.dir)
	}
	if err != nil {
		release()
		return nil, fmt.Errorf("cannot save the result: %w; choose another folder with --out", err)
	}
	return release, nil
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// makeStampedFolder makes a folder named for the time, which no other run has.
func makeStampedFolder(parent string) (string, error) {
	stamp := filepath.Join(parent, time.Now().Format("20060102-150405"))
	for dir, n := stamp, 2; ; dir, n = stamp+"-"+strconv.Itoa(n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}

func checkWritable(dir string) error {
	file, err := os.CreateTemp(dir, ".stampede-*")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", dir, errors.Unwrap(err))
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}

// deliver prints the result and saves it. Neither failing stops the other.
func (f *outputFlags) deliver(r *result.Result) error {
	// A closed pipe ends the process, so the file is written first.
	path, saveErr := result.Save(f.dir, r)
	var printErr error
	notes := os.Stdout
	if f.json {
		printErr, notes = result.Encode(os.Stdout, r), os.Stderr
		// A pipeline's log should say why its step failed.
		if r.Aborted != nil {
			say("%s", r.Aborted.Reason)
		}
		_ = report.Checks(notes, r, report.Style{})
	} else {
		printErr = report.Text(os.Stdout, r, style())
		fmt.Println()
	}
	if saveErr != nil {
		return saveErr
	}
	fmt.Fprintln(notes, "saved", printable(path))
	return printErr
}
