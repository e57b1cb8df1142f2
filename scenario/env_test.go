package scenario

import (
	"slices"
	"strconv"
	"strings"
	"testing"
)

const withReferences = `
request:
  path: /${env:TENANT}/{key}
  headers:
    Authorization: Bearer ${env:TOKEN}
traffic:
  - {shape: steady, rate: 1, request: {body: "${env:BODY}", expect: {body_lacks: "${env:TOKEN}"}}}
events:
  - {at: 1s, do: delete, store: "${env:REDIS_URL}", key: a}
description: Needs no ${env:OTHER}.
`

func parseWithReferences(t *testing.T) *Scenario {
	t.Helper()
	s, err := Parse("shop.yaml", []byte(withReferences))
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEnvNames(t *testing.T) {
	if got, want := parseWithReferences(t).EnvNames(), []string{"BODY", "REDIS_URL", "TENANT", "TOKEN"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEnvExpand(t *testing.T) {
	const header, fault = "Bearer ${env:TOKEN}", "shop.yaml:5: request.headers.Authorization needs ${env:TOKEN}, which "
	s := parseWithReferences(t)
	for _, c := range []struct {
		value, want, err string
		unset            bool
		escape           func(string) string
	}{
		{value: "abc\r\n", want: "Bearer abc"},
		{value: "$1 ${env:TOKEN} {key}: #", want: "Bearer $1 ${env:TOKEN} {key}: #"},
		{value: "a\nb", escape: strconv.Quote, want: `Bearer "a\nb"`},
		{unset: true, want: header, err: fault + "is not set; set it first, as in: export TOKEN=..."},
		{value: "\n", want: header, err: fault + "is empty; give it a value, as in: export TOKEN=..."},
		{value: "a\nb", want: header, err: fault + "holds a line break or a control character; set TOKEN to one line"},
	} {
		env := s.Env(func(string) (string, bool) { return c.value, !c.unset })
		got, err := env.Expand(header, c.escape), ""
		if env.Err() != nil {
			err = env.Err().Error()
		}
		if got != c.want || err != c.err {
			t.Errorf("%q: got %q and the error %q", c.value, got, err)
		}
	}
}

func TestReferencesThatWouldNotExpandAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`request: {body: "${env:MY-TOKEN}"}`:      "request.body has a mistyped reference",
		`request: {body: "${ENV:TOKEN}"}`:         "request.body has a mistyped reference",
		`request: {body: "${{ env.TOKEN }}"}`:     "request.body has a mistyped reference",
		`request: {headers: {A: "${env:TOKEN"}}`:  "request.headers.A has a mistyped reference",
		`request: {body_file: "${env:FOLDER}/a"}`: "request.body_file cannot hold ${env:NAME}",
		`keys: {values: ["${env:ID}"]}`:           "keys.values.0 cannot hold ${env:NAME}",
	} {
		s, err := Parse("shop.yaml", []byte(text))
		if err == nil {
			err = s.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
