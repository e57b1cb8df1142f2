package http1

import (
	"strings"
	"testing"
)

func BenchmarkNginxReply(b *testing.B) {
	reply := []byte(okLine + "Server: nginx/1.26.3\r\nDate: Sat, 26 Dec 2026 07:02:24 GMT\r\nContent-Type: text/html\r\nContent-Length: 615\r\n" +
		"Last-Modified: Wed, 05 Feb 2025 11:06:32 GMT\r\nConnection: keep-alive\r\nETag: \"67a34638-267\"\r\nAccept-Ranges: bytes\r\n\r\n" + strings.Repeat("x", 615))
	var p Parser
	var template Template
	for b.Loop() {
		p.Await(&template)
		if _, err := p.Feed(reply); err != nil || !p.Done() || !p.Reply().OK() {
			b.Fatal(err)
		}
	}
}
