package run

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stampede/stampede/internal/testserver"
	"github.com/stampede/stampede/probe"
)

// A textStore speaks to Redis or memcached by hand, so that the product's own
// client vouches for nothing. It keeps every value for an hour.
type textStore struct {
	t       *testing.T
	isRedis bool
	mu      sync.Mutex
	conn    net.Conn
	replies *bufio.Reader
}

func dialTextStore(t *testing.T, server *testserver.StoreServer) *textStore {
	t.Helper()
	conn, err := net.Dial("tcp", server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return &textStore{t: t, isRedis: strings.HasPrefix(server.URL, "redis"), conn: conn, replies: bufio.NewReader(conn)}
}

func (s *textStore) ask(ofRedis, ofMemcached, key string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	format := ofMemcached
	if s.isRedis {
		format = ofRedis
	}
	_, _ = io.WriteString(s.conn, strings.ReplaceAll(format, "$key", key)+"\r\n")
	reply, err := s.replies.ReadString('\n')
	if err != nil {
		s.t.Error(err)
	}
	return strings.TrimSpace(reply)
}

func (s *textStore) set(key string) { s.ask("SET $key 1 EX 3600", "set $key 0 3600 1\r\n1", key) }

func (s *textStore) has(key string) bool {
	reply := s.ask("EXISTS $key", "touch $key 3600", key)
	return reply == ":1" || reply == "TOUCHED"
}

// unprotectedApp is cache-aside with no lock.
func unprotectedApp(t *testing.T, cache *textStore, origin string) (url string) {
	t.Helper()
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := "item:" + strings.TrimPrefix(r.URL.Path, "/items/")
		if cache.has(key) {
			return
		}
		reply, err := http.Get("http://" + origin + r.URL.Path)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		_ = reply.Body.Close()
		cache.set(key)
	}))
	t.Cleanup(app.Close)
	return app.URL
}

func TestAnEventDeletesOneKeyOfAStore(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB, ...string) *testserver.StoreServer{"Redis": testserver.Redis, "memcached": testserver.Memcached} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, origin := start(t), testserver.FreeAddr(t)
			cache := dialTextStore(t, server)
			cache.set("item:other")
			app := unprotectedApp(t, cache, origin)

			run := runPrimed(t, app, origin, fmt.Sprintf(`do: delete, store: %q, key: "item:{key}"`, server.URL))
			if herd := wantOneRefill(t, run, true); run.Verdict != probe.Stampede || herd.Size < 25 {
				t.Errorf("got %s with a herd of %d, want a stampede of about 40", run.Verdict, herd.Size)
			}

			run = runPrimed(t, app, origin, fmt.Sprintf(`do: expire, soft: true, store: %q, key: "item:*"`, server.URL))
			wantNoPass(t, run, "the key was not there")
			if !cache.has("item:other") {
				t.Error("another key is gone")
			}
		})
	}
}
