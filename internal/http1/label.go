package http1

import "bytes"

// A Claim is whether a reply's headers say that its request reached the origin.
type Claim uint8

// The claims. Among layers of caches the greatest holds: a request reaches the
// origin only through all of them, and an outer hit repeats an inner layer's
// old header.
const (
	Unlabelled Claim = iota
	Call
	Unknown
	NoCall
)

// A Label is a Claim, and the cache status header that made it.
type Label uint8

const claimBits = 2

// Claim is what the label says.
func (l Label) Claim() Claim { return Claim(l % (1 << claimBits)) }

// Header is the name of the header that says it, or empty if there was none.
func (l Label) Header() string {
	if l.Claim() == Unlabelled {
		return ""
	}
	return cacheHeaders[l>>claimBits].name
}

// cacheHeaders says how to read one member of each header's list.
var cacheHeaders = [...]struct {
	name string
	read func(member []byte) Claim
}{
	{"Cache-Status", readCacheStatus},
	{"X-Cache-Status", nginxWords.read},
	{"X-Varnish", readVarnish},
	{"CF-Cache-Status", cloudflareWords.read},
	{"X-Cache", xCacheWords.read},
	{"X-Vercel-Cache", vercelWords.read},
	{"X-Nextjs-Cache", vercelWords.read},
}

// with adds what one header says, if it is a cache status header.
func (l Label) with(name, value []byte) Label {
	if first := name[0] | 0x20; first != 'x' && first != 'c' {
		return l
	}
	for i := range cacheHeaders {
		if !isWord(name, cacheHeaders[i].name) {
			continue
		}
		for len(value) > 0 {
			var member []byte
			if member, value = cutUnquoted(value, ','); len(member) == 0 {
				continue
			}
			if claim := cacheHeaders[i].read(member); claim > l.Claim() {
				l = Label(i)<<claimBits | Label(claim)
			}
		}
		break
	}
	return l
}

// A vocabulary is a vendor's words. Any other word is Unknown.
type vocabulary struct{ noCall, call []string }

var (
	// nginx says STALE to the one request that tried the origin, or started a
	// background update, and UPDATING to the others.
	nginxWords = vocabulary{
		noCall: []string{"HIT", "UPDATING"},
		call:   []string{"MISS", "BYPASS", "EXPIRED", "REVALIDATED", "STALE"},
	}
	cloudflareWords = vocabulary{
		noCall: []string{"HIT"},
		call:   []string{"MISS", "EXPIRED", "REVALIDATED", "BYPASS", "DYNAMIC"},
	}
	// CloudFront, Fastly and Akamai share X-Cache, and nginx is often given it.
	// STALE is left out, since only nginx means a call by it.
	xCacheWords = vocabulary{
		noCall: []string{"HIT", "TCP_HIT", "TCP_MEM_HIT", "TCP_IMS_HIT", "UPDATING"},
		call:   []string{"MISS", "RefreshHit", "TCP_MISS", "TCP_REFRESH_HIT", "TCP_REFRESH_MISS", "BYPASS", "EXPIRED", "REVALIDATED"},
	}
	// MISS is left out, since coalesced waiters probably read it too.
	vercelWords = vocabulary{noCall: []string{"HIT"}, call: []string{"REVALIDATED", "BYPASS"}}
)

// read goes by the first word, as in "Hit from cloudfront".
func (v *vocabulary) read(member []byte) Claim {
	first, _, _ := bytes.Cut(member, []byte(" "))
	for _, word := range v.noCall {
		if isWord(first, word) {
			return NoCall
		}
	}
	for _, word := range v.call {
		if isWord(first, word) {
			return Call
		}
	}
	return Unknown
}

// readVarnish counts ids: the second names the fetch that stored the object.
func readVarnish(member []byte) Claim {
	own, fetch, two := bytes.Cut(member, []byte(" "))
	if _, ok := parseNumber(own, 10); !ok {
		return Unknown
	}
	if !two {
		return Call
	}
	if _, ok := parseNumber(trimBlanks(fetch), 10); !ok {
		return Unknown
	}
	return NoCall
}

// readCacheStatus reads one cache's entry, by RFC 9211.
func readCacheStatus(member []byte) Claim {
	claim := Unknown
	for _, parameters := cutUnquoted(member, ';'); len(parameters) > 0; {
		var parameter []byte
		parameter, parameters = cutUnquoted(parameters, ';')
		switch name, value, _ := bytes.Cut(parameter, []byte("=")); {
		case isWord(name, "fwd"):
			claim = Call
		case (isWord(name, "hit") || isWord(name, "collapsed")) && string(value) != "?0":
			return NoCall
		}
	}
	return claim
}

// cutUnquoted cuts at the first separator outside double quotes, and trims what
// comes before it.
func cutUnquoted(b []byte, separator byte) (before, after []byte) {
	quoted := false
	for i := 0; i < len(b); i++ {
		switch c := b[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\\' && quoted:
			i++
		case c == separator && !quoted:
			return trimBlanks(b[:i]), b[i+1:]
		}
	}
	return trimBlanks(b), nil
}
