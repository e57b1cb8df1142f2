package testserver_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testserver"
)

func TestNginxLogCountsEveryUpstreamCall(t *testing.T) {
	var calls atomic.Int64
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		w.Header().Set("Cache-Control", "max-age=1")
	}))
	defer origin.Close()

	var addr string
	t.Run("running", func(t *testing.T) {
		nginx := testserver.Nginx(t, testserver.NginxConfig{
			Upstream:   origin.URL,
			Directives: "proxy_cache_use_stale updating; proxy_cache_background_update on;",
		})
		addr = nginx.Addr
		requests := 0
		// The second call is a background update.
		for deadline := time.Now().Add(10 * time.Second); calls.Load() < 2 && time.Now().Before(deadline); requests++ {
			reply, err := http.Get("http://" + addr + "/a")
			if err != nil {
				t.Fatal(err)
			}
			_, _ = io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
			time.Sleep(50 * time.Millisecond)
		}
		if logged := nginx.UpstreamCalls(); logged != 2 || calls.Load() != 2 || requests < 3 {
			t.Errorf("%d requests made %d calls, and the log has %d; want 2 calls", requests, calls.Load(), logged)
		}
	})
	if addr == "" {
		return
	}
	if conn, err := net.Dial("tcp", addr); err == nil {
		conn.Close()
		t.Error("nginx outlived its test")
	}
}

// verdictOnly notes how a test was told to end.
type verdictOnly struct {
	testing.TB
	said string
}

func (v *verdictOnly) Skipf(format string, args ...any) {
	v.said = "skip: " + fmt.Sprintf(format, args...)
}

func (v *verdictOnly) Fatalf(format string, args ...any) {
	v.said = "fail: " + fmt.Sprintf(format, args...)
}

func TestMissingProgramSkipsExceptInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		v := &verdictOnly{TB: t}
		testserver.Require(v, "no-such-server", "its-package")
		if !strings.HasPrefix(v.said, want) || !strings.Contains(v.said, "install its-package") {
			t.Errorf("with CI=%q: %q, want a %s with a hint", ci, v.said, want)
		}
	}
}
