package scenario

import (
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// token is what HTTP allows as a method or a header's name.
var token = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

func (r *Request) settle(e edit) {
	if e.changed["body"] && r.Body != "" {
		e.displace("body_file")
	}
	if e.changed["body_file"] && r.BodyFile != "" {
		e.displace("body")
	}
	hasBody := e.changed["body"] && r.Body != "" || e.changed["body_file"] && r.BodyFile != ""
	if hasBody && r.Method == http.MethodGet && !e.typed("method") {
		r.Method = http.MethodPost // as curl does
	}
}

func (s *Scenario) checkRequest(root section) { s.Request.check(root.in("request"), "--target") }

// check never quotes a path, a header's value or a body, since any of them may
// hold a secret.
func (r Request) check(c section, homeOfHost string) {
	if !token.MatchString(r.Method) {
		c.fail("method", " must be one word, such as GET or POST")
	}
	if r.Path != "" && !strings.HasPrefix(r.Path, "/") {
		c.fail("path", " must start with /, as in /items/{key}; the host goes in %s", homeOfHost)
	}
	c.oneLine("path", r.Path)
	if r.Body != "" && r.BodyFile != "" {
		c.fail("body_file", " cannot go with a body; keep one")
	}
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		if !token.MatchString(name) {
			c.fail("headers", " has a name that HTTP does not allow; use letters, digits and hyphens")
		}
		if strings.ContainsFunc(r.Headers[name], func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
			c.in("headers").fail(name, " must be one line, with no control characters")
		}
	}
}
