package scenario

import (
	"encoding/json"
	"testing"
	"time"
)

func TestAColumnHasItsOwnStack(t *testing.T) {
	s := parsed(t, `
events: {at: 1s, do: hang-origin}
strategies:
  - naive
  - {use: naive, name: own, set: {Cache.Placement: modulo, origin.latency: 1s, events.0.do: crash-leader}}`)
	must(t, s.Set("strategies.own.set.client.retries", "2"))
	must(t, s.Set("origin.latency.median", "50ms"))
	must(t, s.Set("events.0.for", "2s"))
	must(t, s.Validate())
	before := jsonOf(t, s)
	var saved Scenario
	must(t, json.Unmarshal([]byte(before), &saved))

	for _, s := range []*Scenario{s, &saved} {
		if plain, err := s.ForColumn(s.Strategies[0]); plain != s || err != nil {
			t.Errorf("a plain column got %v, %v", plain, err)
		}
		own, err := s.ForColumn(s.Strategies[1])
		must(t, err)
		if own.Cache.Placement != "modulo" || own.Origin.Latency.Median != time.Second || own.Client.Retries != 2 ||
			own.Events[0] != (Event{At: time.Second, Do: "crash-leader"}) {
			t.Errorf("got %s", jsonOf(t, own))
		}
		s.Clone().Strategies[1].Set["cache.ttl"] = "1s"
		if after := jsonOf(t, s); after != before {
			t.Errorf("the scenario changed to %s", after)
		}
	}
}

func TestFaultsInAColumnsOverrides(t *testing.T) {
	const shared = ", since all columns share their requests; start the path with one of cache, app, origin, client, events"
	for set, want := range map[string]string{
		"traffic.0.rate: 5": `sale.yaml:4: strategies.0.set: a column cannot set "traffic.0.rate"` + shared,
		"seed: 2":           `sale.yaml:4: strategies.0.set: a column cannot set "seed"` + shared,
		"cache.tll: 1s":     `sale.yaml:4: strategies.0.set: unknown field "tll" in cache; did you mean "ttl"?`,
		"cache.ttl: 0s":     `sale.yaml:3: strategies.0.set: cache.ttl is 0s; it must be above 0`,
		"cache: {ttl: 1s}":  `sale.yaml:4: strategies.0.set.cache must be a single value; name each field by its path, as in cache.ttl: 3s`,
	} {
		s, err := Parse("sale.yaml", []byte("strategies:\n  - use: naive\n    set:\n      "+set))
		if err == nil {
			err = s.Validate()
		}
		wantError(t, err, want)
	}
}
