package report

import (
	"fmt"
	"strings"

	"github.com/stampede/stampede/internal/result"
)

// settingsShown bounds those that a sentence lists.
const settingsShown = 6

// describeSources says how each joined result's scenario differs from the first's.
func describeSources(r *result.Result) []string {
	var sentences []string
	for _, source := range r.Sources {
		first := r.Sources[0]
		if found := result.ScenarioDifferences(first.Scenario, source.Scenario); len(found) > 0 {
			sentences = append(sentences, fmt.Sprintf("the scenarios of %s and %s differ, so their columns are not like for like (%s%s).",
				first.Label, source.Label, strings.Join(found[:min(len(found), settingsShown)], "; "), more(len(found)-settingsShown)))
		}
	}
	return sentences
}
