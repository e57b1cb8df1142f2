package suggest

import (
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	names := []string{"ttl", "at", "single-flight", "refresh-ahead", "naive", "lock", "lock-no-recheck"}
	for typed, want := range map[string]string{
		"tll": "ttl", "TTL": "ttl", "Single_Flight": "single-flight", "singelflihgt": "single-flight",
		"niave": "naive", "refresh": "refresh-ahead", "locks": "lock", "ttl_seconds": "ttl",
		"": "", "x": "", "banana": "", strings.Repeat("z", 1<<20): "",
	} {
		if got, ok := Nearest(typed, names); got != want || ok != (want != "") {
			t.Errorf("%.20q gave %q, %v; want %q", typed, got, ok, want)
		}
	}
}

func TestHint(t *testing.T) {
	for typed, want := range map[string]string{"tll": `did you mean "ttl"?`, "banana": "choose from ttl, start"} {
		if got := Hint(typed, []string{"ttl", "start"}); got != want {
			t.Errorf("%q gave %s; want %s", typed, got, want)
		}
	}
}
