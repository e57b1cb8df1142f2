package sim

import (
	"strings"
	"testing"

	"github.com/stampede/stampede/scenario"
)

func TestWhatTheJournalCannotHoldIsRefused(t *testing.T) {
	for _, yaml := range []string{
		"client: {retries: 256}",
		"keys: 2147483649",
		"traffic: [" + strings.Repeat("{rate: 1}, ", 256) + "{rate: 1}]",
	} {
		s, err := scenario.Parse("test.yaml", []byte(yaml))
		if err == nil {
			err = s.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.40s gave %v; if its limit has risen, widen the fields of request", yaml, err)
		}
	}
}
