package http1

import (
	"strings"
	"testing"
)

func labelOf(t *testing.T, head string) Label {
	t.Helper()
	reply := []byte(head + "\r\nContent-Length: 0\r\n\r\n")
	var p Parser
	allocations := testing.AllocsPerRun(1, func() {
		p.Reset(false)
		_, _ = p.Feed(reply)
	})
	if allocations != 0 || !p.Done() {
		t.Errorf("%q: %v allocations, done: %v", head, allocations, p.Done())
	}
	return p.Label()
}

func TestEachVendorsLabels(t *testing.T) {
	// Values are set apart by |.
	for _, vendor := range []struct{ header, call, noCall, unknown string }{
		{
			"Cache-Status",
			`a; fwd=uri-miss|a;fwd=stale;collapsed=?0|a; fwd=miss, b; fwd=miss; stored|"x, y; hit"; fwd=miss|a; fwd=miss; key="\";hit;"|hit; fwd=miss`,
			`a; hit|a; hit=?1; ttl=3|a; fwd=miss; collapsed|a; collapsed=?1; fwd=miss|a; hit, b; fwd=miss|a; fwd=miss, b; hit`,
			`a|a; hit=?0|a; detail=hit|"a; hit`,
		},
		{"X-Cache-Status", "MISS|BYPASS|EXPIRED|REVALIDATED|STALE", "HIT|UPDATING", "-"},
		{"X-Varnish", "32770|5, 7", "32770 3|5 3, 7", "abc|5 x"},
		{"CF-Cache-Status", "MISS|EXPIRED|REVALIDATED|BYPASS|DYNAMIC", "HIT", "UPDATING|STALE|NONE/UNKNOWN"},
		{"X-Cache", "Miss from cloudfront|RefreshHit from cloudfront", "Hit from cloudfront", "Error from cloudfront"},
		{"X-Cache", "MISS|MISS, MISS", "HIT|MISS, HIT|HIT, MISS", "HIT-STALE|MISS, HIT-STALE|STALE"},
		{"X-Cache", "TCP_MISS from a1 (AkamaiGHost/9) (-)|TCP_REFRESH_HIT|TCP_REFRESH_MISS", "TCP_HIT|TCP_MEM_HIT from a1|TCP_IMS_HIT", "TCP_REFRESH_FAIL_HIT"},
		{"X-Vercel-Cache", "REVALIDATED|BYPASS", "HIT", "MISS|STALE"},
		{"X-Nextjs-Cache", "REVALIDATED|BYPASS", "HIT", "MISS|STALE"},
	} {
		for want, values := range map[Claim]string{Call: vendor.call, NoCall: vendor.noCall, Unknown: vendor.unknown} {
			for value := range strings.SplitSeq(values, "|") {
				line := vendor.header + ": " + value
				for _, line := range []string{line, strings.ToLower(line) + " \t"} {
					if got := labelOf(t, okLine+line); got.Claim() != want || got.Header() != vendor.header {
						t.Errorf("%q: got claim %d from %q, want %d", line, got.Claim(), got.Header(), want)
					}
				}
			}
		}
	}
}

func TestLabelsOfAWholeReply(t *testing.T) {
	for head, want := range map[string]Claim{
		okLine + "X-Cache-Hits: 1":                                    Unlabelled,
		okLine + "X-Cache: ":                                          Unlabelled,
		okLine + "X-Varnish: 5\r\nCF-Cache-Status: HIT":               NoCall,
		okLine + "X-Varnish: 5 3\r\nCF-Cache-Status: MISS":            NoCall,
		okLine + "X-Varnish: 5\r\nCF-Cache-Status: STALE":             Unknown,
		"HTTP/1.1 103 \r\nX-Cache: HIT\r\n\r\n" + okLine + "Age: 0\t": Unlabelled,
	} {
		if got := labelOf(t, head).Claim(); got != want {
			t.Errorf("%q: got %d, want %d", head, got, want)
		}
	}
}

func BenchmarkParseALabelledReply(b *testing.B) {
	reply := []byte(okLine + "Server: nginx\r\nDate: Sat, 26 Dec 2026 06:00:00 GMT\r\nContent-Type: text/plain\r\nContent-Length: 2\r\n" +
		"Connection: keep-alive\r\nCache-Control: max-age=2\r\nX-Cache-Status: HIT\r\n\r\nok")
	var p Parser
	for b.Loop() {
		p.Reset(false)
		_, _ = p.Feed(reply)
	}
}
