package http1

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func compile(t *testing.T, r Request) *Template {
	t.Helper()
	template, err := Compile(r)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

// receive reads a request as a server would, and wants nothing left over.
func receive(t *testing.T, r Request, key string) (*http.Request, string) {
	t.Helper()
	wire := bufio.NewReader(bytes.NewReader(compile(t, r).Append(nil, key)))
	got, err := http.ReadRequest(wire)
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(got.Body)
	if err != nil || wire.Buffered() > 0 {
		t.Fatalf("key %q: %v, with %d bytes left over", key, err, wire.Buffered())
	}
	return got, string(body)
}

func TestBytesOnTheWire(t *testing.T) {
	const defaults = " HTTP/1.1\r\nHost: h\r\nUser-Agent: stampede\r\nAccept: */*\r\n"
	for want, r := range map[string]Request{
		"GET /" + defaults + "\r\n":                           {},
		"GET /a/../b//%2f%zz?q=[1]|é" + defaults + "\r\n":     {Target: "/a/../b//%2f%zz?q=[1]|é#part"},
		"POST /?k=7" + defaults + "Content-Length: 0\r\n\r\n": {Method: "POST", Target: "?k={key}"},
		"PUT /" + defaults + "Content-Length: 2\r\n\r\nhi":    {Method: "PUT", Body: "hi", Headers: []Header{{"content-length", "9"}}},
		"GET / HTTP/1.1\r\nHost: shop.test\r\nuser-agent: me\r\nACCEPT: a/b\r\n\r\n": {
			Headers: []Header{{"user-agent", "me"}, {"hOsT", "shop.test"}, {"ACCEPT", "a/b"}},
		},
	} {
		r.Host = "h"
		template := compile(t, r)
		if got := string(template.Append([]byte("x"), "7")); got != "x"+want {
			t.Errorf("got %q, want %q", got[1:], want)
		}
		if template.HasKey() != strings.Contains(want, "7") {
			t.Errorf("%q: HasKey is %v", want, template.HasKey())
		}
	}
}

func TestKeysArriveIntact(t *testing.T) {
	for _, key := range []string{"007", "", "a b/c?d&e=f#g+h%20", `say "hi" \ bye`, "crème", "a\r\nInjected: 1", "{key}"} {
		for _, declared := range []bool{true, false} {
			request := func(contentType, body string) Request {
				r := Request{Method: "POST", Host: "h", Target: "/i/{key}?k={key}", Body: body, Headers: []Header{{"X-Key", "<{key}>"}}}
				if declared {
					r.Headers = append(r.Headers, Header{"content-type", contentType})
				}
				return r
			}
			got, body := receive(t, request("application/json", `{"a": "{key}", "b": "{key}"}`), key)
			var fields struct{ A, B string }
			if err := json.Unmarshal([]byte(body), &fields); err != nil || fields.A != key || fields.B != key {
				t.Errorf("key %q in JSON: %q, %v", key, body, err)
			}
			if got.URL.Path != "/i/"+key || strings.Count(got.RequestURI, "/") != 2 || got.URL.Query().Get("k") != key {
				t.Errorf("key %q in the URL: %q", key, got.RequestURI)
			}
			if want := "<" + strings.ReplaceAll(key, "\r\n", "%0D%0A") + ">"; got.Header.Get("X-Key") != want {
				t.Errorf("key %q in a header: %q", key, got.Header)
			}
			_, body = receive(t, request("application/x-www-form-urlencoded", "id={key}&n=1"), key)
			if form, err := url.ParseQuery(body); err != nil || form.Get("id") != key {
				t.Errorf("key %q in a form: %q, %v", key, body, err)
			}
			if _, body = receive(t, request("text/plain", "{key}"), key); body != key {
				t.Errorf("key %q in text: %q", key, body)
			}
		}
	}
}

func TestAppendAllocatesNothing(t *testing.T) {
	template := compile(t, Request{Target: "/{key}", Body: `{"id": "{key}"}`})
	buffer := make([]byte, 0, 1024)
	if n := testing.AllocsPerRun(100, func() { template.Append(buffer, "a b") }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestBadRequestsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for want, r := range map[string]Request{
		"header Token has a line break": {Headers: []Header{{"Token", "secret\n"}}},
		"header Host has a line break":  {Headers: []Header{{"host", "secret\rX: 1"}}},
		"header 1 has a name":           {Headers: []Header{{"Authorization Bearer secret", ""}}},
		"Transfer-Encoding":             {Headers: []Header{{"transfer-encoding", "chunked"}}},
		"%20":                           {Target: "/a b?token=secret"},
		"slash":                         {Target: "items"},
		"method":                        {Method: "GET /"},
	} {
		if _, err := Compile(r); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
