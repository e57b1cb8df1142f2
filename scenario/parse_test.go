package scenario

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stampede/stampede/scenarios"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parsed(t testing.TB, text string) *Scenario {
	t.Helper()
	s, err := Parse("sale.yaml", []byte(cmp.Or(text, "{}")))
	must(t, err)
	return s
}

func jsonOf(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	must(t, err)
	return string(data)
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || err.Error() != want {
		t.Errorf("\ngot  %v\nwant %s", err, want)
	}
}

func wantSame(t *testing.T, got, want *Scenario) {
	t.Helper()
	a, b := *got, *want
	a.given, b.given, a.kept, b.kept = nil, nil, nil, nil
	a.logs, b.logs = nil, nil
	if !reflect.DeepEqual(a, b) {
		t.Errorf("\ngot  %+v\nwant %+v", a, b)
	}
}

func sample(t testing.TB) string {
	data, err := os.ReadFile("testdata/sale.yaml")
	must(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestEveryField(t *testing.T) {
	const s, ms = time.Second, time.Millisecond
	got := parsed(t, sample(t))
	must(t, got.Validate())
	wantSame(t, got, &Scenario{
		Name: "sale", Description: "Café sale.", Seed: 7, Duration: 60 * s,
		Keys: Keys{Count: 10000, Pick: "zipf", Skew: 0.8},
		Traffic: []Stream{
			{Shape: "steady", Rate: 500, Arrivals: "even"},
			{Shape: "ramp", Rate: 100, To: 1000, Arrivals: "poisson", From: 5 * s, Until: 20 * s},
			{Shape: "spike", Rate: 50, Peak: 5000, At: 10 * s, Rise: s, Hold: 5 * s, Decay: 20 * s, Arrivals: "poisson"},
			{Name: "push", Shape: "burst", At: s, Size: 100, Every: 10 * s, Keys: &Keys{Count: 1, Pick: "uniform", First: 50000}},
			{Shape: "clumps", Rate: 300, Size: 200, Spread: 50 * ms, Arrivals: "poisson"},
		},
		Cache:  Cache{TTL: 3 * s, Start: "staggered", Latency: ms, Capacity: 5000, Nodes: 3, Placement: "modulo"},
		App:    App{Instances: 4, Workers: 200},
		Origin: Origin{Latency: Latency{Median: 200 * ms, P99: 900 * ms}, Pool: 20, Cores: 8, Timeout: 2 * s},
		Client: Client{Timeout: 10 * s, Retries: 2, Backoff: 50 * ms},
		Events: []Event{
			{At: 10 * s, Do: "expire", Key: "50000"},
			{At: 20 * s, Do: "restart-node", Node: 2},
			{At: 30 * s, Do: "hang-origin", For: 5 * s},
		},
		Strategies: []Strategy{
			{Use: "naive", Name: "naive"},
			{Use: "single-flight", Name: "spread", Settings: map[string]string{"jitter": "1s"}},
		},
		Request: Request{Method: "PUT", Path: "/items/{key}", Headers: map[string]string{"X-Id": "007"}, Body: `{"id": {key}}`},
	})
}

func TestDefaults(t *testing.T) {
	const want = `{"name":"steady","seed":1,"duration":"15s","keys":{"count":1,"pick":"uniform","first":0},` +
		`"traffic":[{"shape":"steady","from":"0s","until":"0s","rate":500,"arrivals":"poisson"}],` +
		`"cache":{"ttl":"5s","start":"warm","latency":"0s","capacity":0,"nodes":1,"placement":"ring"},` +
		`"app":{"instances":1,"workers":0},"origin":{"latency":{"median":"200ms"},"pool":0,"cores":0,"timeout":"0s"},` +
		`"client":{"timeout":"30s","retries":0,"backoff":"100ms"},"events":[],` +
		`"strategies":[{"use":"naive","name":"naive"},{"use":"single-flight","name":"single-flight"},{"use":"refresh-ahead","name":"refresh-ahead"}],` +
		`"request":{"method":"GET","path":"/"},"checks":[]}`
	if got := jsonOf(t, Default()); got != want {
		t.Errorf("got %s", got)
	}
	must(t, Default().Validate())
	for _, empty := range []string{"", " \r\n", "\ufeff", "# nothing\n", "---\n", "null"} {
		_, err := Parse("sale.yaml", []byte(empty))
		wantError(t, err, "sale.yaml: the file is empty, or holds only comments; start from a built-in scenario, as `stampede show hot-key` prints it")
	}
	for _, empty := range []string{"{}", "cache:\n  # ttl: 1s\n", "traffic: [{}]"} {
		s, err := Parse("", []byte(empty))
		must(t, err)
		wantSame(t, s, Default())
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	clean := sample(t)
	wide := func(order binary.AppendByteOrder, text string) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	tabbed, err := json.MarshalIndent(parsed(t, clean), "", "\t")
	must(t, err)
	for name, text := range map[string]string{
		"byte-order mark": "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          wide(binary.LittleEndian, clean),
		"JSON in UTF-16":  wide(binary.BigEndian, strings.NewReplacer("/", `\/`, "\n", "\r\n").Replace(string(tabbed))),
		"markers":         "---\n" + clean + "---\n",
		"letter case":     strings.NewReplacer("ttl", "TTL", "single-flight", "Single-Flight", "burst", "BURST", "PUT", "put", "jitter", "Jitter").Replace(clean),
		"units":           strings.NewReplacer("10000", "10k", "rate: 500", "rate: 30000/m", "60s", "1 min", "capacity: 5000", "capacity: 5,000").Replace(clean),
		"JSON":            string(tabbed),
		"JSON with mark":  "\ufeff" + string(tabbed),
	} {
		t.Run(name, func(t *testing.T) { wantSame(t, parsed(t, text), parsed(t, clean)) })
	}
}

func TestSyntaxErrorsNameTheirCause(t *testing.T) {
	_, err := Parse("sale.json", []byte("{\n// mine: a note\n\"seed\": 1}"))
	wantError(t, err, "sale.json:2: not valid JSON: invalid character '/' looking for beginning of object key string")
	_, err = Parse("sale.yaml", []byte("```yaml\nseed: 1\n```"))
	wantError(t, err, "sale.yaml:1: this line is a Markdown fence, copied along with the scenario; remove both fences")
}

func TestShortAndLongFormsAgree(t *testing.T) {
	for short, long := range map[string]string{
		"keys: 5":                                     "keys: {count: 5, pick: uniform}",
		"keys: {count: 5, skew: 1.1}":                 "keys: {count: 5, pick: zipf, skew: 1.1}",
		"origin: {latency: 50ms}":                     "origin: {latency: {median: 50ms}}",
		"strategies: naive":                           "strategies: [{use: naive, name: naive}]",
		"traffic: {rate: 9}":                          "traffic: [{shape: steady, rate: 9, arrivals: poisson}]",
		"request: {body: x}":                          "request: {method: POST, body: x}",
		`{"name": "\ud83d\ude00\/"}`:                  "name: 😀/",
		"traffic: [&a {rate: 9}, {<<: *a, from: 1s}]": "traffic: [{rate: 9}, {rate: 9, from: 1s}]",
	} {
		wantSame(t, parsed(t, short), parsed(t, long))
	}
}

func TestParseErrors(t *testing.T) {
	for _, c := range [][2]string{
		{"name: a\ncache:\n  tll: 5s", `3: unknown field "tll" in cache; did you mean "ttl"?`},
		{"{\n\"cache\": {\n\"tll\": 1}}", `3: unknown field "tll" in cache; did you mean "ttl"?`},
		{"app: {zebra: 1}", `1: unknown field "zebra" in app; choose from instances, workers`},
		{"cache:\nttl: 5s", `2: unknown field "ttl"; it belongs at cache.ttl or traffic.0.ttl`},
		{"seed: 1\nSeed: 2", `2: field "Seed" is given twice; keep one`},
		{"cache: {ttl: 5}", `1: cache.ttl: "5" needs a unit, such as 5s or 5ms`},
		{"origin: {latency: 5}", `1: origin.latency: "5" needs a unit, such as 5s or 5ms`},
		{"cache: {ttl:5s}", `1: field "ttl" in cache needs a colon and a space before its value`},
		{"cache:\n  ttl:\n", `2: cache.ttl has no value; give it one, or leave it out`},
		{"cache: 5s", `1: cache must hold fields, each written as "name: value"`},
		{"- 1", `1: a scenario must hold fields, each written as "name: value"`},
		{"traffic:\n- rate: -5", `2: traffic.0.rate: "-5" is negative; it must be 0 or more`},
		{"traffic:\n- rate: .nan", `2: traffic.0.rate: ".nan" is not a rate; write it like 500, 2k/s or 30000/m`},
		{"traffic: [{rate: 10,000}]", `1: a comma ends a value inside { }, which splits the number in traffic.0; write it without the comma, as in 10000 or 0.5`},
		{"traffic:\n-\n- rate: 1", `2: traffic.0 is empty; fill it in, or remove it`},
		{"request:\n  body: {\"a\": 1}", `2: request.body must be a single value; put text that starts with { or [ in quotes`},
		{"request:\n  body: !secret", `2: a value that starts with ! is a YAML tag; put it in quotes`},
		{"seed: 1\n---\nseed: 2", `2: a second YAML document starts here; keep one scenario in a file`},
		{"cache:\n\tttl: 5s", `2: this line is indented with a tab; YAML needs spaces`},
		{"cache:\n  ttl: 5s\n\tstart: cold", `3: this line is indented with a tab; YAML needs spaces`},
		{"keys: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), `1: nesting is deeper than the limit of 32 levels`},
		{"cache: &a {<<: *a}", `1: nesting is deeper than the limit of 32 levels`},
		{"traffic: [" + strings.Repeat("{},", 101) + "]", `1: traffic has 101 items, above the limit of 100`},
		{"name:\u00a0a\nseed: 1", `1: this line has a no-break space, as text copied from a web page may; type a plain space`},
		{manyAliases(), `1: aliases add more than the limit of 4 MB`},
		{strings.Repeat("#", maxFileBytes+1), ` the file is larger than the limit of 1 MB for a scenario; a large body can go in request.body_file`},
	} {
		_, err := Parse("sale.yaml", []byte(c[0]))
		wantError(t, err, "sale.yaml:"+c[1])
	}
}

func manyAliases() string {
	text := "events: [&a0 [x]"
	for i := range 20 {
		text += fmt.Sprintf(", &a%d [%s]", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 9))
	}
	return text + "]"
}

func TestLoad(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("plans", 0o700))
	must(t, os.WriteFile("plans/noon.yml", []byte("request: {body_file: query.json}"), 0o600))
	s, err := Load("plans/noon.yml")
	must(t, err)
	if want, _ := filepath.Abs("plans/query.json"); s.Name != "noon" || s.Request.BodyFile != want {
		t.Errorf("got name %q and body file %q", s.Name, s.Request.BodyFile)
	}
	for typed, want := range map[string]string{
		"hotkey":       `unknown scenario "hotkey"; did you mean "hot-key"?`,
		"plans/noon":   `no scenario file "plans/noon"; did you mean "plans/noon.yml"?`,
		"hot-key.yaml": `no scenario file "hot-key.yaml"; did you mean the built-in "hot-key"?`,
	} {
		_, err := Load(typed)
		wantError(t, err, want)
	}
}

func TestBuiltInsAreValidEvenWhenCutShort(t *testing.T) {
	for _, name := range scenarios.Names() {
		s, err := Load(strings.ToUpper(name))
		must(t, err)
		must(t, s.Validate())
		must(t, s.Set("duration", "3s"))
		must(t, s.Validate())
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	f.Add(jsonOf(f, Default()))
	f.Add("traffic: [&a {rate: 9}, {<<: *a, from: 1s}]")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse("sale.yaml", []byte(text))
		if err != nil || s.Validate() != nil {
			return
		}
		saved := jsonOf(t, s)
		again := parsed(t, saved)
		must(t, again.Validate())
		if got := jsonOf(t, again); got != saved {
			t.Errorf("%s\nread back as\n%s", saved, got)
		}
	})
}
