package scenario

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestActionsSurviveJSONAndShareNothingWithAClone(t *testing.T) {
	s, err := Parse("a.yaml", []byte(`
events:
  - {at: 1s, do: delete, request: ban}
  - {at: 2s, do: expire, soft: true, key: 0, request: {url: "cdn/{key}", headers: {A: b}}}
  - {at: 3s, do: delete, store: "redis://a", key: "item:{key}"}
  - {at: 4s, do: delete, command: "purge {key}"}
`))
	must(t, err)
	must(t, s.Validate())
	want := []Event{
		{At: time.Second, Do: "delete", Request: &EventRequest{Method: "BAN"}},
		{At: 2 * time.Second, Do: "expire", Soft: true, Key: "0", Request: &EventRequest{URL: "cdn/{key}", Headers: map[string]string{"A": "b"}}},
		{At: 3 * time.Second, Do: "delete", Store: "redis://a", Key: "item:{key}"},
		{At: 4 * time.Second, Do: "delete", Command: "purge {key}"},
	}
	must(t, s.Clone().Set("events.1.request.headers.A", "changed"))
	var saved Scenario
	must(t, json.Unmarshal([]byte(jsonOf(t, s)), &saved))
	if !reflect.DeepEqual(saved.Events, want) {
		t.Errorf("got %s", jsonOf(t, &saved))
	}
}

func TestOnlyTheUserGivesATTL(t *testing.T) {
	builtIn, err := Load("hot-key")
	must(t, err)
	file, err := Parse("a.yaml", []byte("cache: {ttl: 5s}"))
	must(t, err)
	if Default().GivenTTL() != 0 || builtIn.GivenTTL() != 0 || file.GivenTTL() != 5*time.Second {
		t.Errorf("got %s by default, %s built in and %s from a file", Default().GivenTTL(), builtIn.GivenTTL(), file.GivenTTL())
	}
	must(t, builtIn.Set("cache.ttl", "1h"))
	if got := builtIn.GivenTTL(); got != time.Hour {
		t.Errorf("got %s from an override", got)
	}
}
