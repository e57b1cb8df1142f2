package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// HAProxyConfig describes a caching proxy.
type HAProxyConfig struct {
	Upstream   string // host:port, with or without http://
	Directives string // further lines for the proxy's section
}

// An HAProxyServer is a running HAProxy.
type HAProxyServer struct {
	Addr string // host:port
}

// The cache's max-age is only a ceiling: the origin's own max-age sets the TTL.
const haproxyConf = `
global
	nbthread 1
	maxconn 2000
defaults
	mode http
	timeout connect 10s
	timeout client 60s
	timeout server 60s
cache pages
	total-max-size 16
	max-age 86400
listen proxy
	bind %s
	http-request cache-use pages
	http-response cache-store pages
	%s
	server origin %s
`

// HAProxy starts HAProxy with its cache in front of an upstream, until the test ends.
func HAProxy(t testing.TB, config HAProxyConfig) *HAProxyServer {
	t.Helper()
	program := Require(t, "haproxy", "haproxy")
	conf, addr := filepath.Join(Dir(t), "haproxy.cfg"), FreeAddr(t)
	text := fmt.Appendf(nil, haproxyConf, addr, config.Directives, strings.TrimPrefix(config.Upstream, "http://"))
	if err := os.WriteFile(conf, text, 0o644); err != nil {
		t.Fatal(err)
	}
	Start(t, exec.Command(program, "-db", "-f", conf), addr)
	return &HAProxyServer{Addr: addr}
}
