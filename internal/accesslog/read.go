package accesslog

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"
)

// Read reads logs in the common or combined format.
func Read(_ context.Context, paths []string, o Options) (*Trace, error) {
	p, _ := New("combined")
	keys, t := newKeyTable(), &Trace{HasPaths: true, Coarse: true, Methods: []string{"GET"}, Formats: []string{"combined"}}
	var entries []Entry
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			t.Lines++
			if e, err := p.Parse([]byte(line)); err != nil {
				t.Skipped.Count++
			} else if string(e.Method) != "GET" {
				t.OtherMethod++
			} else {
				entries = append(entries, e)
			}
		}
	}
	if len(entries) == 0 {
		return nil, errors.New("the log has no requests")
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) })
	t.Start = entries[0].Time.In(time.UTC)
	for _, e := range entries {
		key, err := keys.number(e.Target)
		if err != nil {
			return nil, err
		}
		t.At, t.Key, t.Method = append(t.At, e.Time.Sub(t.Start)), append(t.Key, key), append(t.Method, 0)
	}
	t.Targets = Targets{keys.texts}
	return t, nil
}
