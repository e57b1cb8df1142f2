package scenarios_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stampede/stampede/scenarios"
)

func ExampleSource() {
	source, found := scenarios.Source("hot-key")
	firstLine, _, _ := strings.Cut(string(source), "\n")
	fmt.Println(found, strings.TrimSpace(firstLine))
	// Output: true name: hot-key
}

func TestEveryFileIsListed(t *testing.T) {
	files, err := filepath.Glob("*.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var listed []string
	for _, name := range scenarios.Names() {
		listed = append(listed, name+".yaml")
	}
	slices.Sort(listed)
	if !slices.Equal(files, listed) {
		t.Errorf("the files are %v, but Names lists %v", files, listed)
	}
}

func TestOtherNamesAreNotFound(t *testing.T) {
	for _, name := range []string{"", "hot-key.yaml", "./lab", "../scenarios/lab"} {
		if _, found := scenarios.Source(name); found {
			t.Errorf("found %q", name)
		}
	}
}
