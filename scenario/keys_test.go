package scenario

import (
	"slices"
	"strings"
	"testing"
)

const overlappingKeys = `
keys: 1000
traffic:
  - {shape: burst, size: 2, keys: {first: 500, count: 2, pick: cycle}}
  - {shape: burst, size: 3, keys: {first: 10, count: 3, pick: cycle}}
  - {shape: burst, size: 3, keys: {first: 11, count: 3, pick: cycle}}
`

func TestKeysAreNumberedDensely(t *testing.T) {
	s := parsed(t, overlappingKeys)
	var all, requested []string
	for key := range s.KeyCount() {
		all = append(all, s.KeyName(key))
		if back, ok := s.KeyNumber(s.KeyName(key)); back != key || !ok {
			t.Errorf("key %d came back as %d, %v", key, back, ok)
		}
	}
	cursor := s.Schedule().Open()
	for a, ok := cursor.Next(); ok; a, ok = cursor.Next() {
		requested = append(requested, s.KeyName(a.Key))
	}
	if !slices.Equal(all, strings.Fields("10 11 12 13 500 501")) || !slices.Equal(requested, strings.Fields("500 501 10 11 12 11 12 13")) {
		t.Errorf("the keys are %v, and %v were requested", all, requested)
	}
	for _, name := range []string{"", "0", "14", "010", "+10", "10 ", "x"} {
		if key, ok := s.KeyNumber(name); ok {
			t.Errorf("%q is key %d", name, key)
		}
	}
}

func TestKeyNumberDoesNotAllocate(t *testing.T) {
	s := parsed(t, overlappingKeys)
	if n := testing.AllocsPerRun(10, func() { s.KeyNumber("501") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
