package http1

import (
	"regexp"
	"strings"
)

// An escaper appends a key so that it stays plain text in its place.
type escaper func(dst []byte, key string) []byte

func (e escaper) text(s string) string { return string(e(nil, s)) }

const hexDigits = "0123456789ABCDEF"

// escapeURL keeps only unreserved characters, which is right alike in a path
// segment, a query and a form.
func escapeURL(dst []byte, key string) []byte {
	for i := range len(key) {
		switch c := key[i]; {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '-', c == '.', c == '_', c == '~':
			dst = append(dst, c)
		default:
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return dst
}

// escapeRaw changes only what would end or break a request line. The first slash
// keeps a proxy from taking the key for the URL of another host.
func escapeRaw(dst []byte, key string) []byte {
	if !strings.HasPrefix(key, "/") {
		dst = append(dst, '/')
	}
	for i := range len(key) {
		if c := key[i]; c == ' ' || isControl(rune(c)) {
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// escapeHeader changes only what would end or break the line.
func escapeHeader(dst []byte, key string) []byte {
	for i := range len(key) {
		if c := key[i]; isControl(rune(c)) {
			dst = append(dst, '%', hexDigits[c>>4], hexDigits[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func escapeJSON(dst []byte, key string) []byte {
	for i := range len(key) {
		switch c := key[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func escapeNothing(dst []byte, key string) []byte { return append(dst, key...) }

var (
	jsonBody = regexp.MustCompile(`^\s*(\{\s*"|\[|")`)
	formBody = regexp.MustCompile(`^[^\s=<]+=\S*\s*$`)
)

// bodyEscaper goes by the Content-Type, or without one by the look of the body.
func bodyEscaper(contentType, body string) escaper {
	contentType = strings.ToLower(contentType)
	switch {
	case strings.Contains(contentType, "json"), strings.Contains(contentType, "graphql"),
		contentType == "" && jsonBody.MatchString(body):
		return escapeJSON
	case strings.Contains(contentType, "x-www-form-urlencoded"),
		contentType == "" && formBody.MatchString(body):
		return escapeURL
	}
	return escapeNothing
}
