package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// NginxConfig describes a caching proxy.
type NginxConfig struct {
	Upstream   string // host:port, with or without http://
	Directives string // further lines for the location, such as "proxy_cache_lock on;"
	Listen     string // further words for listen, such as "ssl http2"
	// Server is further lines for the server. With "ssl", they can name the files of WriteCertificates.
	Server string
	HTTP   string // further lines for the http block, such as a log_format
}

// An NginxServer is a running nginx.
type NginxServer struct {
	Addr string // host:port
	// CacheDir holds a file for each cached reply.
	CacheDir string
	// Certificates are set if it listens with "ssl".
	Certificates Certificates

	t   testing.TB
	dir string
}

// Paths are relative to the prefix. Every temporary one is named, since the
// defaults are for root alone. A background update is a subrequest, which is
// logged only on demand.
const nginxConf = `
daemon off;
pid nginx.pid;
error_log stderr warn;
worker_processes 1;
worker_rlimit_nofile 16384;
events { worker_connections 16384; }
http {
	client_body_temp_path body;
	proxy_temp_path proxy;
	fastcgi_temp_path fastcgi;
	scgi_temp_path scgi;
	uwsgi_temp_path uwsgi;
	proxy_cache_path cache keys_zone=cache:16m;

	log_format upstream '$upstream_addr';
	log_format wire '$connection $server_protocol $ssl_server_name $ssl_client_verify $request_uri';
	log_format raw escape=none '$request $host|$http_user_agent|$http_referer|$http_authorization|$http_cookie';
	access_log access.log upstream;
	log_subrequest on;
	keepalive_requests 1000000;
	%s

	server {
		listen %s backlog=16384 %s;
		%s
		location / {
			proxy_pass http://%s;
			proxy_cache cache;
			%s
		}
	}
}
`

// Nginx starts nginx with proxy_cache in front of an upstream, until the test ends.
func Nginx(t testing.TB, config NginxConfig) *NginxServer {
	t.Helper()
	program := Require(t, "nginx", "nginx-light")
	dir, addr := Dir(t), FreeAddr(t)
	conf := filepath.Join(dir, "nginx.conf")
	n := &NginxServer{Addr: addr, CacheDir: filepath.Join(dir, "cache"), t: t, dir: dir}
	if strings.Contains(config.Listen, "ssl") {
		var err error
		if n.Certificates, err = WriteCertificates(dir); err != nil {
			t.Fatal(err)
		}
		config.Server += "ssl_certificate server.pem; ssl_certificate_key server.key; ssl_protocols TLSv1.2 TLSv1.3;"
	}
	text := fmt.Appendf(nil, nginxConf, config.HTTP, addr, config.Listen, config.Server, strings.TrimPrefix(config.Upstream, "http://"), config.Directives)
	if err := os.WriteFile(conf, text, 0o644); err != nil {
		t.Fatal(err)
	}
	Start(t, exec.Command(program, "-p", dir, "-c", conf, "-e", "stderr"), addr)
	return n
}

// Log is a file that nginx writes, by its relative path. A line is written just
// after its reply, so this waits for the file to stop growing.
func (n *NginxServer) Log(name string) string {
	n.t.Helper()
	var log []byte
	for size := -1; size != len(log); {
		size = len(log)
		time.Sleep(100 * time.Millisecond)
		var err error
		if log, err = os.ReadFile(filepath.Join(n.dir, name)); err != nil {
			n.t.Fatal(err)
		}
	}
	return string(log)
}

// UpstreamCalls counts the calls in nginx's own access log. It does not wait for
// calls in flight.
func (n *NginxServer) UpstreamCalls() int {
	n.t.Helper()
	calls := 0
	// A line is "-" for a hit, or the addresses tried, set apart by "," or ":".
	for field := range strings.FieldsSeq(n.Log("access.log")) {
		if field != "-" && field != ":" {
			calls++
		}
	}
	return calls
}
