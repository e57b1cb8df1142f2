package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/sensor"
	"github.com/stampede/stampede/internal/testserver"
	"github.com/stampede/stampede/probe"
)

// A madeUpEndpoint is read 200 times a second for 10 s, always for id 7.
type madeUpEndpoint struct {
	statement   string
	ttl         time.Duration
	locks       bool
	servesStale bool
	leastWait   time.Duration
}

// judgeEndpoints gives the verdict of each, from one database's calls.
func judgeEndpoints(t *testing.T, options SensorOptions, endpoints ...madeUpEndpoint) (verdicts []probe.Verdict) {
	t.Helper()
	const took = 200 * time.Millisecond
	keys := sensor.Keys{Count: len(endpoints), Name: func(int) string { return "7" }}
	spools := make([]*spool, len(endpoints)+1)
	for i := range spools {
		var err error
		if spools[i], err = newSpool(); err != nil {
			t.Fatal(err)
		}
		defer spools[i].close()
	}
	for i := range endpoints {
		keys.Endpoints = append(keys.Endpoints, sensor.Endpoint{
			Streams: []string{fmt.Sprint("s", i)}, First: i, Count: 1, HasKey: true, Path: fmt.Sprintf("/%d/{key}", i),
			Number: func(name string) (int, bool) { return i, name == "7" },
		})
	}
	all, recorder, start := spools[len(endpoints)], sensor.NewRecorder(), time.Now()
	fills := make([]time.Duration, len(endpoints))
	for at := time.Duration(0); at < 10*time.Second; at += 5 * time.Millisecond {
		for i, e := range endpoints {
			expired, end := fills[i] == 0 || at >= fills[i]+e.ttl, at+e.leastWait
			if expired {
				fills[i] = at + took
			}
			if at < fills[i] && (expired || !e.locks) {
				subject := sensor.Subject{Label: e.statement, Verb: e.statement, Params: []sensor.Param{{Value: "7"}}}
				recorder.Add(subject, start.Add(at), start.Add(at+took), false)
				end = max(end, at+took)
			}
			if end = max(end, fills[i]); e.servesStale && at >= took {
				end = at
			}
			r := probe.Request{At: at, End: end + 100*time.Microsecond, Key: i, Sent: true}
			all.add(r)
			spools[i].add(r)
		}
	}
	seen := sight(parse(t, "duration: 10s"), options, "test tap", recorder.Reading(), start, keys)
	seen.config.Real = true
	if err := seen.tieEndpoints(all); err != nil {
		t.Fatal(err)
	}
	if err := judgeKinds(all, seen); err != nil {
		t.Fatal(err)
	}
	for i := range endpoints {
		own := seen.ofEndpoint(i)
		judge := probe.New(own.config)
		if err := replay(spools[i], own, judge); err != nil {
			t.Fatal(err)
		}
		for _, doubt := range own.doubts {
			judge.Doubt(doubt)
		}
		verdicts = append(verdicts, judge.Finish().Verdict)
	}
	return verdicts
}

func TestStatementsOnSharedIDsAreTiedByWhoWaited(t *testing.T) {
	const s = time.Second
	const good, bad, unsure = probe.Protected, probe.Stampede, probe.Inconclusive
	items, stock := madeUpEndpoint{statement: "items", ttl: 2 * s, locks: true}, madeUpEndpoint{statement: "stock", ttl: 3 * s, locks: true}
	prices := madeUpEndpoint{statement: "prices", ttl: 2500 * time.Millisecond}
	with := func(e madeUpEndpoint, change func(*madeUpEndpoint)) madeUpEndpoint { change(&e); return e }
	inStep := with(prices, func(e *madeUpEndpoint) { e.ttl, e.locks = items.ttl, true })
	stale := with(stock, func(e *madeUpEndpoint) { e.servesStale = true })
	for name, c := range map[string]struct {
		endpoints []madeUpEndpoint
		told      []OriginKey
		want      []probe.Verdict
	}{
		"one of three stampedes": {[]madeUpEndpoint{items, prices, stock}, nil, []probe.Verdict{good, bad, good}},
		"one statement for two":  {[]madeUpEndpoint{items, with(prices, func(e *madeUpEndpoint) { e.statement = "items" })}, nil, []probe.Verdict{unsure, unsure}},
		"always in step":         {[]madeUpEndpoint{items, inStep}, nil, []probe.Verdict{unsure, unsure}},
		"in step, and told":      {[]madeUpEndpoint{items, inStep}, []OriginKey{{Stream: "s0", Statement: "items"}, {Stream: "s1", Statement: "prices"}}, []probe.Verdict{good, good}},
		"nobody waits":           {[]madeUpEndpoint{items, stale}, nil, []probe.Verdict{unsure, unsure}},
		"nobody waits, and told": {[]madeUpEndpoint{items, stale}, []OriginKey{{Stream: "s1", Statement: "stock"}}, []probe.Verdict{good, good}},
		"a slow one gets no credit": {
			[]madeUpEndpoint{with(items, func(e *madeUpEndpoint) { e.leastWait = 500 * time.Millisecond }), stale}, nil, []probe.Verdict{unsure, unsure},
		},
	} {
		if got := judgeEndpoints(t, SensorOptions{Keys: c.told}, c.endpoints...); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestQuickUncachedQueriesAreNoStampede(t *testing.T) {
	queries := []pageQuery{{"SELECT slow", time.Second, 3 * time.Second, 1}}
	for i := range 3 {
		queries = append(queries, pageQuery{fmt.Sprint("SELECT option", i), 400 * time.Microsecond, 0, 1})
	}
	run := judgePage(t, "", queries...)
	said := strings.Join(slices.Concat(run.Reasons, run.Doubts), " ")
	if run.Verdict != probe.Leaking || !strings.Contains(said, `2 other statements run on every request`) ||
		!strings.Contains(said, `"SELECT slow", holds`) || strings.Contains(said, "tied") {
		t.Errorf("%s: %s", run.Verdict, said)
	}
	queries[0].herd = 999
	if run := judgePage(t, "", queries...); run.Verdict != probe.Stampede || run.Statements[0].Behaviour != result.Stampedes {
		t.Errorf("without its lock: %s, %q", run.Verdict, run.Reasons)
	}
}

func TestPollingALockIsNoStampede(t *testing.T) {
	requests, reading, start := playPage(t, []pageQuery{{"SELECT slow", time.Second, 3 * time.Second, 1}})
	reading.Subjects = append(reading.Subjects, sensor.Subject{Label: "INSERT lock", Verb: "INSERT lock"})
	at := start.Sub(reading.Epoch) + 8900*time.Millisecond // in the last refill
	reading.Calls = append(reading.Calls, slices.Repeat([]sensor.Call{{Start: at, End: at + 400*time.Microsecond, Subject: 1}}, 11)...)
	seen := sight(parse(t, "duration: 10s"), SensorOptions{}, "test tap", reading, start, pageKeys)
	seen.config.Real = true
	var run result.Run
	if err := judgeRun(&run, requests, seen, false); err != nil {
		t.Fatal(err)
	}
	if run.Verdict != probe.Leaking || !strings.Contains(run.Reasons[0], "poll a lock") || run.Statements[0].Behaviour != result.Leaks {
		t.Errorf("%s: %q, %+v", run.Verdict, run.Reasons, run.Statements)
	}
}

func TestOriginKeyFollowsARewriteInNginx(t *testing.T) {
	t.Parallel()
	origin := testserver.FreeAddr(t)
	nginx := testserver.Nginx(t, testserver.NginxConfig{Upstream: origin, Directives: `rewrite ^/items/(.*)$ /v2/product-$1.json break;`})
	const yaml = "{duration: 1s, keys: {values: [ab, cd]}, traffic: [{shape: steady, rate: 150}], origin: {latency: 400ms}}"
	run := runTargets(t, yaml, Options{
		Targets: []Target{{URL: nginx.Addr + "/items/{key}"}}, Origin: origin,
		Sensor: SensorOptions{Keys: []OriginKey{{Path: "/v2/product-{key}.json"}}},
	})
	if run.Verdict != probe.Stampede || len(run.Herds) != 2 || *run.Origin.Calls != int64(nginx.UpstreamCalls()) || run.Statements[0].Label != "GET /v2/{key}" {
		t.Fatalf("got %s, %+v, %+v", run.Verdict, run.Herds, run.Statements)
	}
	for _, h := range run.Herds {
		if h.UpperBound || h.Key != "ab" && h.Key != "cd" {
			t.Errorf("not tied to its key: %+v", h)
		}
	}
}

func TestFiftyGraphQLQueriesAreFiftyKeys(t *testing.T) {
	t.Parallel()
	var queries []string
	for i := range 50 {
		queries = append(queries, fmt.Sprintf(`'{ report%d { total } }'`, i))
	}
	origin := testserver.FreeAddr(t)
	nginx := testserver.Nginx(t, testserver.NginxConfig{Upstream: origin, Directives: `proxy_cache_methods POST; proxy_cache_key $request_body;`})
	// Each query is sent once, and the first by a crowd as well.
	run := runTargets(t, `
duration: 1s
request: {method: POST, headers: {Content-Type: application/json}, body: '{"query": "{key}"}'}
origin: {latency: 400ms}
traffic:
  - {shape: steady, rate: 100, keys: {pick: cycle, values: [`+strings.Join(queries[1:], ",")+`]}}
  - {shape: steady, rate: 100, keys: {values: [`+queries[0]+`]}}
`, Options{Targets: []Target{{URL: nginx.Addr + "/graphql"}}, Origin: origin})
	keys := map[string]bool{}
	for _, h := range run.Herds {
		keys[h.Key] = true
		if hot := strings.Contains(h.Key, "report0 "); h.UpperBound || hot != (h.Size >= 10) || hot != (h.LambdaT >= 10) {
			t.Errorf("%+v", h)
		}
	}
	if len(keys) != 50 || run.Verdict != probe.Stampede || *run.Origin.Calls != int64(nginx.UpstreamCalls()) {
		t.Errorf("%d keys, %s, %d calls", len(keys), run.Verdict, *run.Origin.Calls)
	}
}

func TestALogWithoutBodiesGivesOnlyTotals(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "access.log")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	w, err := openWatcher(t.Context(), Options{Scenario: parse(t, "duration: 1s"), Sensor: SensorOptions{Log: path, LogFormat: `$msec $request_time "$request" $status`}})
	if err != nil {
		t.Fatal(err)
	}
	defer w.close()
	w.begin(time.Now().Add(-100 * time.Millisecond))
	line := fmt.Sprintf("%.3f 0.050 \"POST /graphql HTTP/1.1\" 200\n", float64(time.Now().UnixMilli())/1000)
	if err := os.WriteFile(path, []byte(strings.Repeat(line, 50)), 0o600); err != nil {
		t.Fatal(err)
	}
	seen := w.end(t.Context(), sensor.Keys{Count: 50, Name: strconv.Itoa, Endpoints: []sensor.Endpoint{{
		Count: 50, HasKey: true, Path: "/graphql", Body: `{"query":"{key}"}`, Number: func(string) (int, bool) { return 0, false },
	}}})
	if totals := seen.config.Totals; totals == nil || totals.Steps[0].Calls != 50 || !strings.Contains(strings.Join(seen.doubts, " "), "an access log does not show") {
		t.Errorf("got %+v, %q", totals, seen.doubts)
	}
}
