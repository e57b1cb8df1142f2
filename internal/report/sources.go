package report

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/scenario"
)

// settingsShown bounds those that a sentence lists.
const settingsShown = 6

// describeSources says how each joined result's scenario differs from the first's.
func describeSources(r *result.Result) []string {
	var sentences []string
	for _, source := range r.Sources {
		first := r.Sources[0]
		if found := differences(first.Scenario, source.Scenario); len(found) > 0 {
			sentences = append(sentences, fmt.Sprintf("the scenarios of %s and %s differ, so their columns are not like for like (%s%s).",
				first.Label, source.Label, strings.Join(found[:min(len(found), settingsShown)], "; "), more(len(found)-settingsShown)))
		}
	}
	return sentences
}

// differences lists the settings that bear on the load or the stack, and are not alike.
func differences(a, b *scenario.Scenario) []string {
	before, after := settingsOf(a), settingsOf(b)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var found []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		section, _, _ := strings.Cut(path, ".")
		if before[path] != after[path] && !slices.Contains([]string{"name", "description", "strategies", "checks", "require_target"}, section) {
			found = append(found, fmt.Sprintf("%s: %.40s → %.40s", path, orNone(before[path]), orNone(after[path])))
		}
	}
	return found
}

func orNone(value string) string {
	if value == "" {
		return "none"
	}
	return value
}

func settingsOf(s *scenario.Scenario) map[string]string {
	settings := map[string]string{}
	var flatten func(path string, data json.RawMessage)
	flatten = func(path string, data json.RawMessage) {
		var members map[string]json.RawMessage
		var items []json.RawMessage
		switch {
		case json.Unmarshal(data, &members) == nil:
			for name, member := range members {
				flatten(path+"."+name, member)
			}
		case json.Unmarshal(data, &items) == nil:
			for i, item := range items {
				flatten(fmt.Sprint(path, ".", i), item)
			}
		default:
			settings[path[1:]] = strings.Trim(string(data), `"`)
		}
	}
	data, _ := json.Marshal(s)
	flatten("", data)
	return settings
}
