package report

import (
	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/units"
)

// describeMerge says what a result was merged from, if it was.
func describeMerge(r *result.Result) []string {
	m := r.Merged
	if m == nil {
		return nil
	}
	line := "merged from " + units.Plural(int64(m.Count), "shard")
	if len(m.Missing) > 0 {
		line = "merged from " + units.Count(int64(len(m.Shards))) + " of " + units.Plural(int64(m.Count), "shard")
	}
	if m.Skew != nil {
		line += ", whose clocks were within " + m.Skew.String()
	}
	return append([]string{line}, m.Notes...)
}
