package scenario

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// A place is where a value was typed. The zero place is an override.
type place struct {
	file string
	line int
}

func (p place) errorf(format string, args ...any) error {
	if p.file == "" {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s:%d: %w", p.file, p.line, fmt.Errorf(format, args...))
}

// places maps the path of each value that was typed, such as traffic.0.rate, to
// its place. Defaults, and values assigned in Go, are absent.
type places map[string]place

func (p places) has(path string) bool {
	_, typed := p[path]
	return typed
}

func (p places) overridden(path string) bool { return p.has(path) && p[path].file == "" }

// forget drops a path and everything under it.
func (p places) forget(path string) {
	if p.has(path) {
		maps.DeleteFunc(p, func(other string, _ place) bool { return within(other, path) })
	}
}

func within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.')
}

func child(path, name string) string {
	if path == "" {
		return name
	}
	return path + "." + name
}

func item(path string, index int) string { return child(path, strconv.Itoa(index)) }
