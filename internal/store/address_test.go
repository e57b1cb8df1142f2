package store

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnAddressPrintsWithoutItsSecret(t *testing.T) {
	for text, want := range map[string]string{
		"":                                 "memory",
		"Memory":                           "memory",
		"redis://cache":                    "redis://cache:6379",
		"REDIS://cache:7000/":              "redis://cache:7000",
		"rediss://me:hunter@2@[::1]:700/2": "rediss://[::1]:700/2",
		"memcached://cache":                "memcached://cache:11211",
	} {
		a := address(t, " "+text+"\n") // as pasted
		if got := fmt.Sprintf("%v %#v", a, a); got != want+" "+want || a.IsMemory() != (want == "memory") {
			t.Errorf("%q prints as %s, want %s", text, got, want)
		}
	}
}

func TestABadAddressNamesTheCauseButNotThePassword(t *testing.T) {
	for text, want := range map[string]string{
		"localhost:6379":                "unknown kind",
		"http://:hunter@cache":          "unknown kind",
		"redis://":                      "no host",
		"redis://:hunter":               "malformed",
		"redis://cache:70000":           "out of range",
		"redis://cache/one":             "database",
		"redis://cache/-1":              "database",
		"redis://cache?password=hunter": "no options",
		"redis://hunter@cache":          "no colon",
		"redis://me:hunter#2@cache":     "percent-encode",
		"redis://me:12/hunter@cache":    "percent-encode",
		"redis://me:a@hunter/2@cache":   "percent-encode",
		"redis://me:hunter%@cache":      "percent-encode",
		"memcached://me:hunter@cache":   "no user",
		"memcached://cache/1":           "no user",
		"memcached://one,two":           "several hosts",
	} {
		if _, err := ParseAddress(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: %v; want %q and no password", text, err, want)
		}
	}
}
