package store

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/strategy"
	"github.com/stampede/stampede/internal/testserver"
)

// ask sends text over a connection of its own, and returns the reply's lines
// before the one that starts with last.
func ask(t *testing.T, server *testserver.StoreServer, text, last string) (lines []string) {
	t.Helper()
	c, err := net.Dial("tcp", server.Addr)
	must(t, err)
	defer c.Close()
	must(t, c.SetDeadline(time.Now().Add(15*time.Second)))
	_, err = fmt.Fprint(c, text+"\r\n")
	must(t, err)
	for reply := bufio.NewScanner(c); reply.Scan(); {
		if strings.HasPrefix(reply.Text(), last) {
			return lines
		}
		lines = append(lines, reply.Text())
	}
	t.Fatalf("%q got only %q", text, lines)
	return nil
}

func isRedis(server *testserver.StoreServer) bool { return strings.HasPrefix(server.URL, "redis") }

// expiring lists the server's keys, and whether each has an expiry.
func expiring(t *testing.T, server *testserver.StoreServer) map[string]bool {
	t.Helper()
	keys := map[string]bool{}
	if isRedis(server) {
		for _, line := range ask(t, server, "KEYS *\r\nPING", "+PONG") {
			if line[0] != '*' && line[0] != '$' {
				keys[line] = ask(t, server, "TTL "+line+"\r\nPING", "+PONG")[0] != ":-1"
			}
		}
		return keys
	}
	// Unlike "all", "hash" cannot miss an item that is moving between queues.
	for _, line := range ask(t, server, "lru_crawler metadump hash", "END") {
		fields, err := url.ParseQuery(strings.ReplaceAll(line, " ", "&"))
		must(t, err)
		keys[fields.Get("key")] = fields.Get("exp") != "-1"
	}
	return keys
}

func TestARunTouchesOnlyItsOwnKeys(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testserver.StoreServer) {
		write, read, last := "set 0 0 0 4\r\nmine\r\nversion", "get 0\r\nversion", "VERSION"
		if isRedis(server) {
			write, read, last = "SET 0 mine\r\nPING", "GET 0\r\nPING", "+PONG"
		}
		ask(t, server, write, last)

		first, second := dial(t, server.URL), dial(t, server.URL)
		entry := strategy.Entry{Expires: century}
		for key := range 150 {
			must(t, first.Set(key, entry, 0, century))
		}
		must(t, first.Expire(1, 0))
		outcome(t, "lock", true)(first.Lock(0, 1, 0, century))
		outcome(t, "lease", true)(first.Lease(150, 1, 0, century))
		wantEntry(t, second, 0, 0, strategy.Entry{})
		must(t, second.Delete(0))
		must(t, second.Close())
		wantEntry(t, first, 0, 0, entry)

		keys := expiring(t, server)
		for name, expires := range keys {
			if ours := name != "0"; expires != ours || strings.HasPrefix(name, "stampede:") != ours {
				t.Errorf("key %q, with expiry %v", name, expires)
			}
		}
		if len(keys) != 153 {
			t.Errorf("%d keys during the run, want 153", len(keys))
		}
		must(t, first.Close())
		if err := first.Set(0, entry, 0, century); !errors.Is(err, ErrUnavailable) {
			t.Errorf("a write after Close: %v", err)
		}
		if keys, mine := expiring(t, server), ask(t, server, read, last); len(keys) != 1 || len(mine) < 2 || mine[1] != "mine" {
			t.Errorf("left %v, and the user's key reads %q", keys, mine)
		}
	})
}

func TestKeysLastAsLongAsTheirRunAndLittleLonger(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testserver.StoreServer) {
		const ttl = 3 * time.Second
		entry := strategy.Entry{Expires: century}
		var running, killed remote
		for _, r := range []*remote{&running, &killed} {
			var err error
			r.keyspace, err = openKeyspace(t.Context(), address(t, server.URL), ttl)
			must(t, err)
			t.Cleanup(func() { _ = r.Close() })
			must(t, r.Set(0, entry, 0, century))
		}
		killed.stopRenewing()
		for deadline := time.Now().Add(5 * ttl); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
			if _, found, _ := killed.Get(0, 0); !found {
				break
			}
		}
		wantEntry(t, &killed, 0, 0, strategy.Entry{})
		wantEntry(t, &running, 0, 0, entry)
	})
}

// wantHerdToFail sends so many callers that, if each waited out its own
// timeout in turn, they would take far longer than is allowed.
func wantHerdToFail(t *testing.T, s Store) {
	t.Helper()
	start := time.Now()
	var herd sync.WaitGroup
	for key := range 600 {
		herd.Go(func() {
			_, _, get := s.Get(key, 0)
			if !errors.Is(get, ErrUnavailable) {
				t.Errorf("Get: %v", get)
			}
		})
		for _, take := range []func(int, uint64, time.Duration, time.Duration) (bool, error){s.Lock, s.Lease} {
			herd.Go(func() {
				if won, err := take(key, 1, 0, 1); won || !errors.Is(err, ErrUnavailable) {
					t.Errorf("a claim: %v, %v", won, err)
				}
			})
		}
		herd.Go(func() {
			if err := s.Set(key, strategy.Entry{}, 0, 1); !errors.Is(err, ErrUnavailable) {
				t.Errorf("Set: %v", err)
			}
		})
	}
	herd.Wait()
	if took := time.Since(start); took > 6*replyTimeout {
		t.Errorf("the herd took %v to fail", took)
	}
}

func TestADeadServerFailsEveryCaller(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testserver.StoreServer) {
		s := dial(t, server.URL)
		must(t, s.Set(0, strategy.Entry{}, 0, 1))
		server.Kill()
		wantHerdToFail(t, s)
		if err := s.Close(); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "expire within 15 minutes") {
			t.Errorf("Close: %v", err)
		}
	})
}

func TestAFrozenServerFailsEveryCallerUntilItThaws(t *testing.T) {
	onEachServer(t, func(t *testing.T, server *testserver.StoreServer) {
		s, entry := dial(t, server.URL), strategy.Entry{Took: 1}
		must(t, s.Set(1000, entry, 0, century))
		thaw := server.Freeze()
		var both sync.WaitGroup
		both.Go(func() { wantDialError(t, server.URL, "no reply within 2s") })
		wantHerdToFail(t, s)
		both.Wait()
		thaw()
		for range 3 { // a call may still meet a connection that was given up
			_, _, _ = s.Get(1000, 0)
		}
		wantEntry(t, s, 1000, 0, entry)
	})
}

func wantDialError(t *testing.T, url, want string) {
	t.Helper()
	a := address(t, url)
	_, err := Dial(t.Context(), a)
	t.Log(err)
	if text := fmt.Sprint(err); !errors.Is(err, ErrUnavailable) || !strings.Contains(text, want) ||
		!strings.Contains(text, a.String()) || strings.Contains(text, "hunter") {
		t.Errorf("dialling %s: %v; want the address, %q and no password", url, err, want)
	}
}

func TestDialSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	web := httptest.NewServer(http.NotFoundHandler())
	defer web.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()
	nothing, site := testserver.FreeAddr(t), web.Listener.Addr().String()
	guarded := testserver.Redis(t, "--requirepass", "hunter/2", "--user", "plain", "on", ">hunter4", "~*", "+@all", "-@scripting").Addr
	dial(t, "redis://:hunter%2F2@"+guarded+"/3")

	replica := testserver.Redis(t, "--replicaof", "127.0.0.1", portOf(t, guarded)).URL
	cluster := testserver.Redis(t, "--cluster-enabled", "yes", "--cluster-port", portOf(t, testserver.FreeAddr(t))).URL
	echoing := testserver.Redis(t, "--rename-command", "HELLO", "", "--rename-command", "AUTH", "").Addr

	var all sync.WaitGroup
	for url, want := range map[string]string{
		"rediss://" + untrusted.Listener.Addr().String():   "trust the issuer",
		"redis://:hunter3@" + echoing:                      "unknown command",
		"redis://:hunter3@" + nothing:                      "start Redis there",
		"memcached://" + nothing:                           "start memcached there",
		"redis://" + guarded:                               "wants a password",
		"redis://:hunter3@" + guarded:                      "refused the user or password",
		"redis://plain:hunter4@" + guarded:                 "allow this user",
		"redis://:hunter%2F2@" + guarded + "/99":           "no such database",
		"rediss://:hunter%2F2@" + guarded:                  "scheme and port",
		"memcached://" + guarded:                           "this is a memcached server",
		"memcached://" + site:                              "this is a memcached server",
		"redis://:hunter3@" + site:                         "this is a Redis server",
		"redis://:hunter3@" + testserver.Memcached(t).Addr: "this is a Redis server",
		testserver.Memcached(t, "-C").URL:                  "without -C",
		testserver.Redis(t, "--maxmemory", "1").URL:        "out of memory",
		replica: "read-only replica",
		cluster: "Redis Cluster",
	} {
		all.Go(func() { wantDialError(t, url, want) })
	}
	all.Wait()
}

func portOf(t *testing.T, addr string) string { return address(t, "redis://"+addr).port }

func BenchmarkPreload10000Keys(b *testing.B) {
	for name, start := range servers {
		b.Run(name, func(b *testing.B) {
			s := dial(b, start(b).URL)
			for b.Loop() {
				for key := range 10_000 {
					if err := s.Set(key, strategy.Entry{}, 0, century); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
