package http1

import (
	"strings"
	"testing"
)

func TestParseTarget(t *testing.T) {
	for raw, want := range map[string]Target{
		"localhost:8080":                    {Scheme: "http", Host: "localhost:8080", Address: "localhost:8080"},
		"HTTPS://Shop.test/\r\n":            {Scheme: "https", Host: "Shop.test", Address: "Shop.test:443", Path: "/"},
		"http://[::1]:81/i/{key}?k={key}#x": {Scheme: "http", Host: "[::1]:81", Address: "[::1]:81", Path: "/i/{key}?k={key}"},
		"[::1]":                             {Scheme: "http", Host: "[::1]", Address: "[::1]:80"},
		"h?next=http://a@b/100%":            {Scheme: "http", Host: "h", Address: "h:80", Path: "/?next=http://a@b/100%"},
		"http://me:p%2Fa@ss@h":              {Scheme: "http", Host: "h", Address: "h:80", User: "me", Password: "p/a@ss"},
	} {
		if got, err := ParseTarget(raw); err != nil || got != want {
			t.Errorf("%q: got %#v, %v", raw, got, err)
		}
	}
}

func TestBadTargetsAreRefusedWithoutTheirSecrets(t *testing.T) {
	for raw, want := range map[string]string{
		"": "no host", "/path": "no host", ":8080": "no host", "ftp://me:secret@h": "scheme", "http:/h": "scheme", "https//h": "scheme",
		"h:99999": "range", "h:x": "not valid", "::1": "not valid", "http://me:secret/x@h": "not valid",
		"me:secret%@h": "%25", "{key}.test": "{key}", "h/a b": "%20",
	} {
		if _, err := ParseTarget(raw); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: want %q, got %v", raw, want, err)
		}
	}
}

func TestLoopback(t *testing.T) {
	for raw, want := range map[string]bool{
		"LocalHost:1": true, "127.8.0.1": true, "[::1]": true, "[::ffff:127.0.0.1]": true,
		"localhost.test": false, "127.0.0.1.test": false, "192.0.2.1": false, "localhost@shop.test": false,
	} {
		if target, err := ParseTarget(raw); err != nil || target.Loopback() != want {
			t.Errorf("%q: got %v, %v", raw, target.Loopback(), err)
		}
	}
}

func TestCredentialsBecomeBasicAuth(t *testing.T) {
	target, err := ParseTarget("me:secret@h/own")
	if err != nil || target.String() != "http://h/own" {
		t.Fatal(target, err)
	}
	got, _ := receive(t, target.Aim(Request{Target: "/other"}), "")
	if user, password, _ := got.BasicAuth(); user != "me" || password != "secret" || got.RequestURI != "/own" || got.Host != "h" {
		t.Errorf("got %+v", got)
	}
	got, _ = receive(t, target.Aim(Request{Headers: []Header{{"authorization", "Bearer t"}}}), "")
	if values := got.Header.Values("Authorization"); len(values) != 1 || values[0] != "Bearer t" {
		t.Errorf("got %q", values)
	}
}
