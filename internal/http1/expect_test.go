package http1

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func awaiting(t *testing.T, e Expect) *Template {
	t.Helper()
	template, err := Compile(Request{Expect: e})
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func readInPieces(t *testing.T, p *Parser, template *Template, reply string, size int) Reply {
	t.Helper()
	p.Await(template)
	for rest := []byte(reply); len(rest) > 0; rest = rest[min(size, len(rest)):] {
		if _, err := p.Feed(rest[:min(size, len(rest))]); err != nil {
			t.Fatal(err)
		}
	}
	if err := p.End(); err != nil {
		t.Fatal(err)
	}
	return p.Reply()
}

func TestRepliesAreHeldToExpect(t *testing.T) {
	only200, noErrors, price := Expect{Statuses: []int{200}}, Expect{BodyLacks: "errors"}, Expect{BodyContains: "price"}
	var p Parser // shared, so that nothing may be left from the reply before
	for _, c := range []struct {
		expect Expect
		reply  string
		want   Finding
	}{
		{Expect{}, "302 Found\r\n\r\n", Redirect},
		{Expect{}, "304 Not Modified\r\n\r\n", Good},
		{Expect{}, "404 Not Found\r\n\r\n", ErrorStatus},
		{only200, "302 Found\r\n\r\n", UnexpectedStatus},
		{only200, "200 OK\r\nContent-Encoding: gzip\r\n\r\nxx", Good},
		{Expect{Statuses: []int{302, 404}}, "302 Found\r\n\r\n", Good},
		{Expect{Statuses: []int{302, 404}}, "404 Not Found\r\n\r\n", Good},
		{noErrors, "200 OK\r\n\r\n{\"errors\":[]}", ForbiddenText},
		{noErrors, "200 OK\r\nX-Note: errors\r\n\r\nerr", Good},
		{noErrors, "200 OK\r\n\r\nors", Good},
		{noErrors, "200 OK\r\nContent-Encoding: br\r\n\r\nxx", Compressed},
		{noErrors, "200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", Compressed},
		{noErrors, "200 OK\r\nContent-Encoding: identity\r\n\r\nxx", Good},
		{price, "200 OK\r\nContent-Length: 5\r\n\r\nprice", Good},
		{price, "204 No Content\r\n\r\n", MissingText},
		{price, "500 Oops\r\n\r\nprice", ErrorStatus},
	} {
		for _, size := range []int{1, 3, 1000} {
			if got := readInPieces(t, &p, awaiting(t, c.expect), "HTTP/1.1 "+c.reply, size); got.Finding != c.want {
				t.Errorf("%+v on %q in pieces of %d: got %+v, want finding %d", c.expect, c.reply, size, got, c.want)
			}
		}
	}
}

func TestTextIsFoundAcrossChunksAndReads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(most int) string {
		letters := make([]byte, 1+random.IntN(most))
		for i := range letters {
			letters[i] = "ab"[random.IntN(2)]
		}
		return string(letters)
	}
	var p Parser
	for range 3000 {
		text, body, reply := word(7), "", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
		for range random.IntN(6) {
			chunk := word(11)
			body, reply = body+chunk, reply+fmt.Sprintf("%x\r\n%s\r\n", len(chunk), chunk)
		}
		got := readInPieces(t, &p, awaiting(t, Expect{BodyContains: text}), reply+"0\r\n\r\n", 1+random.IntN(20))
		if got.OK() != strings.Contains(body, text) {
			t.Fatalf("%q in %q: got %+v", text, reply, got)
		}
	}
}

func TestExpectAllocatesNothingForAReply(t *testing.T) {
	reply := []byte("HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n" + strings.Repeat("x", 100_000))
	for _, expect := range []Expect{{}, {BodyContains: "price", BodyLacks: "errors"}} {
		var p Parser
		template := awaiting(t, expect)
		if n := testing.AllocsPerRun(10, func() {
			p.Await(template)
			_, _ = p.Feed(reply)
		}); n > 0 || !p.Done() || cap(p.required.tail) > 64 {
			t.Errorf("%+v: %v allocations, and %d bytes kept", expect, n, cap(p.required.tail))
		}
	}
}

func TestASecretIsEscapedAndNeverReadAsTheKey(t *testing.T) {
	template, err := Compile(Request{
		Method: "POST", Target: "/{key}?t=${env:T}", Headers: []Header{{"X-T", "${env:T}"}}, Body: `{"t":"${env:T}"}`,
		Expand: func(text string, escape func(string) string) string {
			value := `{key}"`
			if escape != nil {
				value = escape(value)
			}
			return strings.ReplaceAll(text, "${env:T}", value)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	got := string(template.Append(nil, "7"))
	if !strings.HasPrefix(got, "POST /7?t=%7Bkey%7D%22 ") || !strings.HasSuffix(got, "X-T: {key}\"\r\nContent-Length: 15\r\n\r\n"+`{"t":"{key}\""}`) {
		t.Errorf("sent %q", got)
	}
}
