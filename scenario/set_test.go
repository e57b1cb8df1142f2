package scenario

import (
	"strings"
	"testing"
)

// overridden applies overrides written as PATH=VALUE;PATH=VALUE.
func overridden(t *testing.T, file, overrides string) (*Scenario, error) {
	s := parsed(t, file)
	for override := range strings.SplitSeq(overrides, ";") {
		path, value, _ := strings.Cut(override, "=")
		before := s.Clone()
		if err := s.Set(path, value); err != nil {
			wantSame(t, s, before)
			return s, err
		}
	}
	return s, s.Validate()
}

func TestSet(t *testing.T) {
	const zipf, lognormal = "keys: {count: 9, pick: zipf}", "origin: {latency: {median: 1s, p99: 2s}}"
	for _, c := range []struct{ file, overrides, want string }{
		{"", "cache.ttl=3 s;Cache.Start=Cold", "cache: {ttl: 3s, start: cold}"},
		{"cache: {nodes: 2}", "cache={ttl: 3s}", "cache: {ttl: 3s, nodes: 2}"},
		{zipf, "keys=10,000", "keys: {count: 10000, pick: zipf}"},
		{zipf, "keys.pick=cycle", "keys: {count: 9, pick: cycle}"},
		{zipf, "keys={count: 3}", "keys: 3"},
		{zipf, "traffic.0.keys.first=5", zipf + "\ntraffic: [{keys: {count: 9, pick: zipf, first: 5}}]"},
		{"keys: 9", "keys.pick=zipf", zipf},
		{lognormal, "origin.latency=50ms", "origin: {latency: 50ms}"},
		{lognormal, "origin.latency.mean=1s", "origin: {latency: {mean: 1s}}"},
		{"", "origin.latency.p99=1s", "origin: {latency: {median: 200ms, p99: 1s}}"},
		{"traffic: [{rate: 7}]", "traffic.0.shape=burst;traffic.0.size=5", "traffic: [{shape: burst, size: 5}]"},
		{"", "traffic.1.size=5;traffic.1.shape=burst", "traffic: [{}, {shape: burst, size: 5}]"},
		{"traffic: [{rate: 7}]", "traffic.0={shape: ramp, to: 9}", "traffic: [{shape: ramp, to: 9}]"},
		{"", "events=[{at: 1s, do: expire}]", "events: [{at: 1s, do: expire}]"},
		{"strategies: [naive]", "strategies.0.use=jitter;strategies.1=naive;strategies.naive.jitter=1s", "strategies: [jitter, {use: naive, jitter: 1s}]"},
		{"strategies: [{use: naive, name: a}]", "strategies.a.use=jitter", "strategies: [{use: jitter, name: a}]"},
		{"request: {headers: {x-a: a, B: b}}", "request.headers.X-A={key};request.headers.c.d=#", "request: {headers: {X-A: '{key}', B: b, c.d: '#'}}"},
		{"request: {method: PUT, body_file: a}", `request.body={"a": 1}`, `request: {method: PUT, body: '{"a": 1}'}`},
	} {
		got, err := overridden(t, c.file, c.overrides)
		must(t, err)
		wantSame(t, got, parsed(t, c.want))
	}
}

func TestSetErrors(t *testing.T) {
	const file = "cache: {ttl: 1s}\ntraffic: [{keys: 2, until: 5s}]\nstrategies:\n- use: naive\n  jitter: soon"
	for overrides, want := range map[string]string{
		"cache.tll=3s":                          `unknown field "tll" in cache; did you mean "ttl"?`,
		"ttl=3s":                                `unknown field "ttl"; it belongs at cache.ttl or traffic.0.ttl`,
		"cache.ttl=3":                           `cache.ttl: "3" needs a unit, such as 3s or 3ms`,
		"cache.ttl.x=3":                         `cache.ttl is a single value, with no field "x" in it`,
		"cache.ttl=0":                           `cache.ttl is 0s; it must be above 0`,
		"traffic.rate=5":                        `traffic is a list; say which item, as in traffic.0.rate`,
		"traffic.2.rate=5":                      `traffic has no item 2; items count from 0, and traffic.1 adds one`,
		"traffic.1.rate=x":                      `traffic.1.rate: "x" is not a rate; write it like 500, 2k/s or 30000/m`,
		"traffic.0.size=5":                      `traffic.0.size does not apply to shape steady, which takes rate, arrivals`,
		"traffic.0.shape=ramp;traffic.0.rate=5": `sale.yaml:2: traffic.0 needs "to", which has no default for ramp`,
		"keys=5":                                `keys has no effect, since every stream has its own; set traffic.0.keys instead`,
		"seed=2":                                `sale.yaml:5: strategies.0: jitter: "soon" is not a duration; write it like 200ms, 5s or 1m30s`,
	} {
		_, err := overridden(t, file, overrides)
		wantError(t, err, want)
	}
}

func TestScaleTo(t *testing.T) {
	s := parsed(t, `traffic: [{shape: spike, rate: 10, peak: 60, hold: 1s}, {shape: clumps, rate: 40, size: 8}, {shape: burst, size: 25}, {shape: burst, size: 1}]`)
	must(t, s.ScaleTo(10))
	wantSame(t, s, parsed(t, `traffic: [{shape: spike, rate: 1, peak: 6, hold: 1s}, {shape: clumps, rate: 4, size: 8}, {shape: burst, size: 3}, {shape: burst, size: 1}]`))
	wantError(t, s.ScaleTo(0), "cannot scale to 0/s: the rate must be above 0 and within the limit of 10,000,000/s")
	must(t, s.ScaleTo(1e7))
	wantError(t, s.Validate(), "traffic.2.size is 3,000,000, above the limit of 1,000,000")
	wantError(t, parsed(t, "traffic: [{shape: burst, size: 5}]").ScaleTo(5),
		"the scenario has no continuous stream with a rate to scale; set the size of a burst instead, as in --set traffic.0.size=500")
}

func TestChoose(t *testing.T) {
	s := parsed(t, "strategies:\n- naive\n- {use: naive, name: Spread, jitter: 1s}\n- {use: jitter, jitter: 1}")
	wantError(t, s.Choose([]string{"sprad"}), `unknown strategy "sprad"; did you mean "Spread"?`)
	wantError(t, s.Choose([]string{"naive", "Naive"}), `strategy "Naive" is named twice; name it once`)
	must(t, s.Choose([]string{"jitter", "spread"}))
	wantError(t, s.Validate(), `sale.yaml:4: strategies.0: jitter: "1" needs a unit, such as 1s or 1ms`)
	must(t, s.Choose([]string{"Single-Flight", "spread"}))
	wantSame(t, s, parsed(t, "strategies: [single-flight, {use: naive, name: Spread, jitter: 1s}]"))
}

func TestCloneSharesNothing(t *testing.T) {
	s := parsed(t, sample(t))
	c := s.Clone()
	c.Traffic[0].Rate, c.Traffic[3].Keys.Count, c.Events[0].At = 1, 2, 3
	c.Strategies[1].Settings["jitter"], c.Request.Headers["X-Id"] = "", ""
	wantSame(t, s, parsed(t, sample(t)))
}
