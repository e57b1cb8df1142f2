package accesslog

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/testserver"
)

func TestPublicLogs(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "shared", "data")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("the public logs are not in ../shared/data, beside the checkout")
	}
	for _, c := range []struct {
		file                     string
		lines, requests, busiest int
		span, within             time.Duration
		hosts                    int
		key                      string
	}{
		{"azure-llm-code-2023.csv", 8819, 8819, 67, 3436 * time.Second, time.Second, 0, "/"},
		{"elastic-apache-combined.log", 10000, 9994, 9, 298859 * time.Second, time.Second, 0, "/demo/jquery-magicpuff.html?iframe=true&width=100%&height=100%"},
		{"cloudfront-sample.log", 66, 66, 3, 141 * time.Second, time.Second, 1, "/notavailable.json"},
		{"page-load.har", 10, 10, 10, 250 * time.Millisecond, 10 * time.Millisecond, 2, "/"},
	} {
		got, err := Read(t.Context(), []string{filepath.Join(dir, c.file)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		inSecond, busiest := map[int64]int{}, 0
		for _, at := range got.At {
			second := got.Start.Add(at).Unix()
			inSecond[second]++
			busiest = max(busiest, inSecond[second])
		}
		span := got.At[len(got.At)-1]
		if got.Lines != int64(c.lines) || len(got.At) != c.requests || busiest != c.busiest || (span-c.span).Abs() >= c.within ||
			got.Hosts != c.hosts || got.Skipped.Count > 0 || !slices.Contains(got.Targets.texts, c.key) {
			t.Errorf("got %d lines, %d requests, %d in a second, %v, %d hosts, %+v; want %+v", got.Lines, len(got.At), busiest, span, got.Hosts, got.Skipped, c)
		}
	}
}

func TestLogsThatNginxWrote(t *testing.T) {
	const slow = time.Second
	origin := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			time.Sleep(slow)
		}
	}))
	defer origin.Close()
	const fields = `'{"msec":"$msec","request_time":$request_time,"request":"$request","uri":"$uri"}';`
	nginx := testserver.Nginx(t, testserver.NginxConfig{
		Upstream: origin.URL,
		HTTP:     "log_format escaped escape=json " + fields + "log_format plain " + fields,
		Server:   "access_log combined.log combined; access_log escaped.log escaped; access_log plain.log plain;",
	})
	send := func(text string) {
		conn, err := net.Dial("tcp", nginx.Addr)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		_, _ = fmt.Fprintf(conn, "%s HTTP/1.0\r\nHost: h\r\n\r\n", text)
		_, _ = io.Copy(io.Discard, conn)
	}
	targets := []string{"/slow", "/a%20b?c=%2F&d=100%", `/"quoted"\back\x41`, "/é?ü=😀", "//x/../y", `/a]"b`}
	for _, target := range targets {
		send("GET " + target)
	}
	send("POST /form")
	send("\x16\x03\x01")
	slices.Sort(targets)

	for _, name := range []string{"combined.log", "escaped.log", "plain.log"} {
		got := mustRead(t, nginx.Log(name), Options{})
		if !slices.Equal(got.Targets.texts, targets) || got.OtherMethod != 1 || got.NoRequest != 1 || got.Skipped.Count > 0 {
			t.Errorf("%s: got %+v, want the keys %q", name, got, targets)
		}
		// The slow request was logged just before the next, but came long before it.
		if !got.Coarse && (!strings.HasPrefix(listing(got), "0s /slow") || got.At[1] < slow*9/10) {
			t.Errorf("%s: got %s", name, listing(got))
		}
	}
}
