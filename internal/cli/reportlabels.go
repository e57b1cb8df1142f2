package cli

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
)

// labelsFor names each result by the end of its path: as few folders as tell
// it from the others.
func labelsFor(paths []string) []string {
	steps := make([][]string, len(paths))
	for i, path := range paths {
		if absolute, err := filepath.Abs(path); err == nil {
			path = absolute
		}
		if filepath.Base(path) == result.FileName {
			path = filepath.Dir(path)
		}
		steps[i] = strings.Split(strings.TrimSuffix(filepath.ToSlash(path), ".json"), "/")
	}
	ending := func(of []string, n int) string { return strings.Join(of[max(len(of)-n, 0):], "/") }
	labels := make([]string, len(paths))
	for i, own := range steps {
		n := 1
		for slices.ContainsFunc(steps, func(other []string) bool { return !slices.Equal(own, other) && ending(own, n) == ending(other, n) }) {
			n++
		}
		labels[i] = ending(own, n)
	}
	return labels
}
