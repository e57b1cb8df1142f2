package result

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
)

// The file is what users have saved, so it is never edited or made again. A
// later version may add fields, but must keep all of these.
func TestAFormat1FileOpensWhole(t *testing.T) {
	const path = "testdata/format1.json"
	r, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var want, got any
	if err := json.Unmarshal(saved, &want); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(encoded(t, r)), &got); err != nil {
		t.Fatal(err)
	}
	holds(t, "result", got, want)
}

func holds(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		members, _ := got.(map[string]any)
		for name, member := range want {
			holds(t, path+"."+name, members[name], member)
		}
	case []any:
		items, _ := got.([]any)
		if len(items) != len(want) {
			t.Fatalf("%s has %d items, want %d", path, len(items), len(want))
		}
		for i := range want {
			holds(t, fmt.Sprint(path, ".", i), items[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, want %v", path, got, want)
		}
	}
}
