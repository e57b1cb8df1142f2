package probetest

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/stampede/stampede/scenario"
)

// keys turns a scenario's key numbers into the text that get sees, and back.
// One name on two endpoints is two keys, so with several endpoints the text
// begins with the endpoint's first stream, as in "prices:7".
type keys struct {
	scenario *scenario.Scenario
	count    int
	prefixes []string // by endpoint
}

func newKeys(s *scenario.Scenario) keys {
	k := keys{scenario: s, count: s.KeyCount()}
	for i, stream := range s.Traffic {
		if s.EndpointOf(i) == len(k.prefixes) {
			k.prefixes = append(k.prefixes, cmp.Or(stream.Name, "traffic."+strconv.Itoa(i))+":")
		}
	}
	if len(k.prefixes) == 1 {
		k.prefixes[0] = ""
	}
	return k
}

func (k keys) name(key int) string {
	return k.prefixes[k.scenario.KeyEndpoint(key)] + k.scenario.KeyName(key)
}

func (k keys) number(text string) (int, bool) {
	for endpoint, prefix := range k.prefixes {
		if name, found := strings.CutPrefix(text, prefix); found {
			if key, known := k.scenario.KeyAt(endpoint, name); known {
				return key, true
			}
		}
	}
	return 0, false
}
