package scenario

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func valid(t *testing.T, text string) *Scenario {
	t.Helper()
	s := parsed(t, text)
	must(t, s.Validate())
	return s
}

func keyNames(s *Scenario) []string {
	var names []string
	for key := range s.KeyCount() {
		names = append(names, s.KeyName(key))
	}
	return names
}

func TestListedKeysStayAsTypedAndComeHottestFirst(t *testing.T) {
	s := valid(t, `keys: [007, 1e3, true, null, 0x1F, 1.50, "a/b é"]`)
	want := []string{"007", "1e3", "true", "null", "0x1F", "1.50", "a/b é"}
	if got := keyNames(s); !slices.Equal(got, want) {
		t.Errorf("the keys are %q", got)
	}
	var back Scenario
	must(t, json.Unmarshal([]byte(jsonOf(t, s)), &back))
	must(t, back.Validate())
	wantSame(t, &back, s)

	counts, cursor := map[string]int{}, s.Schedule().Open()
	for a, ok := cursor.Next(); ok; a, ok = cursor.Next() {
		counts[s.KeyName(a.Key)]++
	}
	// With a skew of 0.8 the ratio is 7^0.8 = 4.7.
	if ratio := float64(counts["007"]) / float64(counts["a/b é"]); ratio < 4 || ratio > 5.6 {
		t.Errorf("the counts are %v", counts)
	}
}

func TestKeyFileIsBesideItsScenarioAndNotSaved(t *testing.T) {
	folder := t.TempDir()
	ids, path := filepath.Join(folder, "ids.csv"), filepath.Join(folder, "api.yaml")
	must(t, os.WriteFile(ids, []byte("sku,code\nA1,x\nB2,y\nC3,y\n"), 0o600))
	must(t, os.WriteFile(path, []byte("keys: {file: ids.csv, column: sku}\nevents: {at: 1s, do: delete}"), 0o600))
	s, err := Load(path)
	must(t, err)
	for _, step := range [][3]string{{"seed", "2", "A1 B2 C3"}, {"keys.column", "code", "x y"}, {"keys", "1", "x"}, {"keys.column", "sku", "A1"}, {"keys", "3", "A1 B2 C3"}} {
		must(t, s.Set(step[0], step[1]))
		must(t, s.Validate())
		if got := strings.Join(keyNames(s), " "); got != step[2] {
			t.Errorf("after %s=%s the keys are %s", step[0], step[1], got)
		}
	}
	must(t, os.Remove(ids))
	must(t, s.Clone().Validate())
	saved := jsonOf(t, s)
	var back Scenario
	must(t, json.Unmarshal([]byte(saved), &back))
	if strings.Contains(saved, `"B2"`) || back.KeyCount() != 3 || jsonOf(t, back) != saved {
		t.Errorf("%d keys came back from %s", back.KeyCount(), saved)
	}
}

const threeEndpoints = `
keys: [a, b]
request: {headers: {Authorization: t, Accept: json}, expect: {status: 200, body_lacks: error}}
traffic:
  - {name: items, ttl: 60s, request: {path: "/items/{key}"}}
  - {name: prices, request: {path: "/prices/{key}", headers: {authorization: ""}, expect: [200, 404]}}
  - {name: sale, ttl: 60s, keys: [c, a], request: {path: "/items/{key}", headers: {ACCEPT: json}, expect: 203}}
  - {name: search, keys: 2, request: {body: "{key}"}}
`

func TestEndpoints(t *testing.T) {
	s := valid(t, threeEndpoints)
	if got := strings.Join(keyNames(s), ""); got != "abcab01" || len(s.Endpoints()) != 3 || !slices.Equal(s.KeysNamed("a"), []int{0, 3}) {
		t.Errorf("the keys are %s, at %v", got, s.Endpoints())
	}
	want := Request{Method: "GET", Path: "/prices/{key}", Headers: map[string]string{"Accept": "json"}, Expect: Expect{Status: []int{200, 404}, BodyLacks: "error"}}
	if got := s.RequestOf(1); !reflect.DeepEqual(got, want) || s.RequestOf(3).Method != http.MethodPost {
		t.Errorf("prices sends %+v, and search %+v", got, s.RequestOf(3))
	}
	if s.KeyTTL(2) != time.Minute || s.KeyTTL(3) != 5*time.Second || s.GivenTTLOf(0) != time.Minute || s.GivenTTLOf(1) != 0 {
		t.Errorf("the TTLs are %v and %v, given as %v and %v", s.KeyTTL(2), s.KeyTTL(3), s.GivenTTLOf(0), s.GivenTTLOf(1))
	}
	var back Scenario
	must(t, json.Unmarshal([]byte(jsonOf(t, s)), &back))
	must(t, back.Validate())
	wantSame(t, &back, s)

	before, clone := jsonOf(t, s), s.Clone()
	clone.Traffic[2].Request.Headers["ACCEPT"], clone.Traffic[1].Request.Expect.Status[0] = "xml", 500
	must(t, clone.Set("traffic.search.keys.count", "3"))
	if clone.KeyCount() != 9 || s.KeyCount() != 7 || jsonOf(t, s) != before {
		t.Errorf("the clone has %d keys, and the original %d: %s", clone.KeyCount(), s.KeyCount(), jsonOf(t, s))
	}
}

func TestAKeyIsANameAtAnEndpoint(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	s := Default() // reused, so that a stale index would show
	for range 300 {
		s.Traffic = nil
		var drawn [][]string
		all := map[string]bool{}
		for range 1 + random.IntN(5) {
			keys, path := &Keys{First: random.IntN(90), Count: 1 + random.IntN(70), Pick: "cycle"}, fmt.Sprint("/", random.IntN(3))
			var names []string
			for rank := range keys.Count {
				names = append(names, fmt.Sprint(keys.First+rank))
			}
			if random.IntN(2) == 0 {
				names = append(names, "007", "x")
				random.Shuffle(len(names), reflect.Swapper(names))
				keys = &Keys{Values: names, Pick: "cycle"}
			}
			for _, name := range names {
				all[path+" "+name] = true
			}
			drawn = append(drawn, names)
			s.Traffic = append(s.Traffic, Stream{Shape: "burst", Size: len(names), Keys: keys, Request: &Request{Path: path}})
		}
		requested, cursor := make([][]string, len(drawn)), s.Schedule().Open()
		for a, ok := cursor.Next(); ok; a, ok = cursor.Next() {
			requested[a.Stream] = append(requested[a.Stream], s.KeyName(a.Key))
		}
		if s.KeyCount() != len(all) || !reflect.DeepEqual(requested, drawn) {
			t.Fatalf("%d keys for %d; requested %v for %v", s.KeyCount(), len(all), requested, drawn)
		}
		for key, name := range keyNames(s) {
			if back, ok := s.KeyAt(s.KeyEndpoint(key), name); back != key || !ok {
				t.Fatalf("key %d came back as %d", key, back)
			}
			for i := range drawn {
				if want := s.EndpointOf(i) == s.KeyEndpoint(key) && slices.Contains(drawn[i], name); s.StreamHasKey(i, key) != want {
					t.Fatalf("stream %d has key %d: want %v", i, key, want)
				}
			}
		}
	}
}

func TestRealKeyAndStreamErrors(t *testing.T) {
	for text, want := range map[string]string{
		`keys: []`:                         "keys.values is empty",
		`keys: [a, ""]`:                    "keys.values.1 is empty",
		`keys: [a, "b\e"]`:                 `keys.values.1 "b\x1b" holds a line break or another control`,
		`keys: [a, b, a]`:                  `keys.values.2 repeats "a"`,
		`keys: {values: "a,b"}`:            "needs its brackets",
		`keys: {values: [a], count: 2}`:    "keys.count is 2, but there is no more than 1 distinct key",
		`keys: {values: [a], count: 0}`:    "keys.count is 0",
		`keys: {values: [a], first: 2}`:    "keys.first applies only to numbered keys",
		`keys: {values: [a], file: a.txt}`: "keys.file cannot go with values",
		`keys: {column: sku}`:              "keys.column needs a file",
		`keys: absent.csv`:                 `keys.file: there is no "absent.csv"`,
		`traffic: {ttl: 0s}`:               "traffic.0.ttl is 0s",
		`traffic: [{ttl: 1s}, {ttl: 2s}]`:  `send the same request for key "0", with TTLs of 1s and 2s`,
		`traffic: {request: {path: x}}`:    "traffic.0.request.path must start with /",
		`traffic: {path: /x}`:              "it belongs at traffic.0.request.path",
		`request: {expect: 42}`:            "request.expect.status has 42",
		`require_target: maybe`:            "must be true or false",

		`request: {method: HEAD, expect: {body_lacks: x}}`:         "a reply to HEAD",
		`request: {expect: {body_contains: ab, body_lacks: a}}`:    "can never be met",
		`{keys: [a], events: {at: 1s, do: delete, key: b}}`:        `such as "a"`,
		`traffic: [{keys: [b, "0"], ttl: 1s}, {keys: 5, ttl: 2s}]`: `for key "0"`,
		"keys: [" + strings.Repeat("a,", maxValues) + "a]":         "put them in a file",
	} {
		s, err := Parse("api.yaml", []byte(text))
		if err == nil {
			err = s.Validate()
		}
		if err == nil || !strings.HasPrefix(err.Error(), "api.yaml:1: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\ngot  %v\nwant %s", text, err, want)
		}
	}
	wantError(t, valid(t, "keys: [a]").Set("keys.values.x", "b"), `keys.values has no item named "x"; give its name, or its index from 0`)
}
