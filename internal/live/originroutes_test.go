package live

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/scenario"
)

func TestMaxAgeIsThatOfTheCallsStream(t *testing.T) {
	s := scenario.Default()
	s.Origin.Latency, s.Cache.TTL = scenario.Latency{Median: time.Microsecond}, 9*time.Second
	s.Keys = scenario.Keys{Values: []string{"a/b", `q"t`}}
	post := func(body string) *scenario.Request {
		return &scenario.Request{Method: "POST", Path: "/graphql", Body: body}
	}
	s.Traffic = []scenario.Stream{
		{TTL: 1 * time.Second, Request: &scenario.Request{Path: "/items/{key}"}},
		{TTL: 2 * time.Second, Request: &scenario.Request{Path: "/items/{key}"}, Keys: &scenario.Keys{Values: []string{"z"}}},
		{Name: "prices", TTL: 3 * time.Second, Request: &scenario.Request{Path: "/items/{key}/price"}},
		{TTL: 4 * time.Second, Request: post(`{"item":"{key}"}`)},
		{TTL: 5 * time.Second, Request: post(`{"price":"{key}"}`)},
		{Request: &scenario.Request{Path: "/stock?id={key}"}},
	}
	origin := NewOrigin(s, Rewrite{Stream: "prices", Path: "/cost?sku={key}"})
	for _, c := range []struct{ method, path, body, want string }{
		{"GET", "/items/a%2Fb", "", "1"},
		{"GET", "/v2/items/z", "", "2"},
		{"GET", "/items/a%2Fb/price", "", "3"},
		{"POST", "/graphql", `{"item":"q\"t"}`, "4"},
		{"POST", "/graphql", `{"price":"a/b"}`, "5"},
		{"GET", "/stock?id=a%2Fb", "", "9"},
		{"GET", "/cost?sku=a%2Fb", "", "3"},
		{"GET", "/health", "", "9"},
	} {
		reply := httptest.NewRecorder()
		origin.ServeHTTP(reply, httptest.NewRequest(c.method, c.path, strings.NewReader(c.body)))
		if got := reply.Header().Get("Cache-Control"); got != "public, max-age="+c.want {
			t.Errorf("%s %s %s: got %q, want %s s", c.method, c.path, c.body, got, c.want)
		}
	}
}
