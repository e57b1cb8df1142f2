package result

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// FileName is the name of a result in its run's folder.
const FileName = "result.json"

// numberArray cannot match inside a JSON string, which holds no line break.
var numberArray = regexp.MustCompile(`\[\n[\s\d.,e+-]*\]`)

// unescapeHTML keeps queries and reasons readable. SetEscapeHTML would not reach
// what a MarshalJSON method writes. The first pair skips an escaped backslash,
// so that what follows it is left alone.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// Encode writes r as indented JSON, with each array of numbers on one line.
func Encode(w io.Writer, r *Result) error {
	var indented strings.Builder
	encoder := json.NewEncoder(&indented)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return err
	}
	_, err := unescapeHTML.WriteString(w, numberArray.ReplaceAllStringFunc(indented.String(), func(array string) string {
		return strings.Join(strings.Fields(array), "")
	}))
	return err
}

// Save writes r to FileName in dir, as WriteFile does.
func Save(dir string, r *Result) (path string, err error) {
	return WriteFile(dir, FileName, func(w io.Writer) error { return Encode(w, r) })
}

// WriteFile makes dir if need be, and puts what write produces in the named
// file there. The file appears whole or not at all: after a failure, an older
// one is as it was.
func WriteFile(dir, name string, write func(io.Writer) error) (path string, err error) {
	path = filepath.Join(dir, name)
	if err := replace(path, write); err != nil {
		return "", fmt.Errorf("cannot save %s: %w", path, err)
	}
	return path, nil
}

func replace(path string, write func(io.Writer) error) error {
	dir, name := filepath.Split(path)
	if err := os.MkdirAll(filepath.Clean(dir), 0o777); err != nil {
		return err
	}
	// os.CreateTemp would ignore the umask, and hide the file from the other
	// user that a CI job uploads it as.
	draft, err := os.OpenFile(dir+"."+name+"."+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
