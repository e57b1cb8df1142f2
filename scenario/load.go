package scenario

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/stampede/stampede/internal/suggest"
	"github.com/stampede/stampede/scenarios"
)

// Load reads a built-in scenario, named in any letter case, or else a file.
// Paths in a file are relative to its folder.
func Load(nameOrPath string) (*Scenario, error) {
	builtIn := strings.ToLower(nameOrPath)
	if data, ok := scenarios.Source(builtIn); ok {
		return parseBuiltIn(builtIn, data)
	}
	data, err := readFile(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(nameOrPath)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the scenario: %w", err)
	}
	s, err := Parse(nameOrPath, data)
	if err != nil {
		return nil, err
	}
	if err := s.anchorFiles(filepath.Dir(nameOrPath), nil); err != nil {
		return nil, err
	}
	return s, nil
}

func parseBuiltIn(name string, data []byte) (*Scenario, error) {
	s, err := Parse(name, data)
	if err == nil {
		s.given.forget(ttlPath) // its author knew nothing of the user's cache
	}
	return s, err
}

// readFile stops once Parse would refuse the file for its size.
func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxFileBytes+1))
}

func notFound(typed string) error {
	stem := strings.TrimSuffix(typed, filepath.Ext(typed))
	for _, extension := range []string{".yaml", ".yml", ".json"} {
		if _, err := os.Stat(stem + extension); err == nil {
			return fmt.Errorf("no scenario file %q; did you mean %q?", typed, stem+extension)
		}
	}
	if !strings.ContainsAny(typed, `./\`) {
		return fmt.Errorf("unknown scenario %q; %s", typed, suggest.Hint(typed, scenarios.Names()))
	}
	if name, ok := suggest.Nearest(filepath.Base(stem), scenarios.Names()); ok {
		return fmt.Errorf("no scenario file %q; did you mean the built-in %q?", typed, name)
	}
	return fmt.Errorf("no scenario file %q; check the path, or choose from %s", typed, strings.Join(scenarios.Names(), ", "))
}
