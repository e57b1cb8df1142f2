package testserver

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestVarnishCaches(t *testing.T) {
	t.Parallel()
	var calls atomic.Int64
	origin := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer origin.Close()
	varnish := Varnish(t, VarnishConfig{Upstream: origin.URL, VCL: `sub vcl_deliver { set resp.http.Hits = obj.hits; }`})
	for _, hits := range []string{"0", "1"} {
		reply, err := http.Get("http://" + varnish.Addr)
		if err != nil {
			t.Fatal(err)
		}
		reply.Body.Close()
		if got := reply.Header.Get("Hits"); got != hits || calls.Load() != 1 {
			t.Errorf("got %q hits and %d calls, want %s and 1", got, calls.Load(), hits)
		}
	}
}
