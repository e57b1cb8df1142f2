package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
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
// release removes it again if it is new and nothing was saved in it.
func (f *outputFlags) reserve(name string) (release func(), err error) {
	if f.dir != "" {
		return func() {}, explainFolderError(os.MkdirAll(f.dir, 0o777))
	}
	name = strings.Trim(unsafeInName.ReplaceAllString(name, "-"), ".-")
	parent := filepath.Join("out", fmt.Sprintf("%.60s", name))
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, explainFolderError(err)
	}
	stamp := filepath.Join(parent, time.Now().Format("20060102-150405"))
	f.dir = stamp
	for n := 2; ; n++ {
		if err = os.Mkdir(f.dir, 0o777); !errors.Is(err, fs.ErrExist) {
			break
		}
		f.dir = stamp + "-" + strconv.Itoa(n)
	}
	return func() {
		// Remove refuses a folder that holds anything.
		_, _ = os.Remove(f.dir), os.Remove(parent)
	}, explainFolderError(err)
}

func explainFolderError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot save the result: %w; choose another folder with --out", err)
}

// deliver prints the result and saves it. Neither failing stops the other.
func (f *outputFlags) deliver(r *result.Result) error {
	// A closed pipe ends the process, so the file is written first.
	path, saveErr := result.Save(f.dir, r)
	var printErr error
	notes := os.Stdout
	if f.json {
		printErr, notes = result.Encode(os.Stdout, r), os.Stderr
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
