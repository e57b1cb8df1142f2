package result

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/stampede/stampede/scenario"
)

// ScenarioDifferences lists the settings that bear on the load or the stack, and
// are not alike: "cache.ttl: 5s → 3s".
func ScenarioDifferences(a, b *scenario.Scenario) []string {
	before, after := settingsOf(a), settingsOf(b)
	all := maps.Clone(before)
	maps.Copy(all, after)
	var found []string
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if before[path] != after[path] {
			found = append(found, fmt.Sprintf("%s: %.40s → %.40s", path, cmp.Or(before[path], "none"), cmp.Or(after[path], "none")))
		}
	}
	return found
}

func settingsOf(s *scenario.Scenario) map[string]string {
	// A scenario always encodes, and what it writes always decodes.
	data, _ := json.Marshal(s)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var sections map[string]any
	_ = decoder.Decode(&sections)
	settings := map[string]string{}
	for name, section := range sections {
		if !slices.Contains([]string{"name", "description", "strategies", "checks", "require_target"}, name) {
			flatten(settings, name, section)
		}
	}
	return settings
}
