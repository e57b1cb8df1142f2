package starter

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/stampede/stampede/scenario"
)

func TestSplit(t *testing.T) {
	for command, want := range map[string][]string{
		"$ curl 'a b' \\\r\n  -H x\\ y \\ \n -k":  {"curl", "a b", "-H", "x y", "-k"},
		`$'it\'s\n\u0021\xe9\041\\n' 'a\n$B|#'`:   {"it's\n!é!\\n", `a\n$B|#`},
		`"a\"\d\$B $C ${D}'" $E/x ${env:F}`:       {`a"\d$B ${env:C} ${env:D}'`, "${env:E}/x", "${env:F}"},
		"# it's mine\ncurl h/?a=1&b=2#c | jq '.'": {"curl", "h/?a=1&b=2#c"},
		`curl h -d '' 2>/dev/null`:                {"curl", "h", "-d", ""},
		`curl h -d 'a'\''b' && echo "it's done"`:  {"curl", "h", "-d", "a'b"},
		"curl h -H \"A: $(cat token)\"":           nil,
		"curl h -H 'A: b":                         nil,
		"curl ^\"http://h/^\" ^\n  -H ^\"A: b^\"": nil,
	} {
		got, err := Split(command)
		if (err != nil) != (want == nil) || err == nil && !slices.Equal(got, want) {
			t.Errorf("%s: got %q and the error %v, want %q", command, got, err, want)
		}
	}
}

// start returns the scenario that a command becomes, and all that its user sees.
func start(t *testing.T, command string) (s *scenario.Scenario, shown string) {
	t.Helper()
	args, err := Split(command)
	if err != nil {
		t.Fatal(err)
	}
	starter, err := FromCurl(args, pflag.NewFlagSet("", pflag.ContinueOnError))
	if err != nil {
		t.Fatal(err)
	}
	text, err := starter.Scenario("a.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if s, err = scenario.Parse("a.yaml", text); err != nil {
		t.Fatal(err)
	}
	return s, strings.Join(slices.Concat([]string{string(text)}, starter.Notes, starter.Exports()), "\n")
}

func TestRequest(t *testing.T) {
	type headers = map[string]string
	const form = "application/x-www-form-urlencoded"
	for _, c := range []struct {
		command, key string
		want         scenario.Request
	}{
		{"h", "", scenario.Request{Method: "GET", Path: "/"}},
		{"-sSI h/v1/shops/3/items/007?page=2", "007", scenario.Request{Method: "HEAD", Path: "/v1/shops/3/items/{key}?page=2"}},
		{"-G h/s?a=1 -d sku=A-1 --data-urlencode 'q=x y'", "A-1", scenario.Request{Method: "GET", Path: "/s?a=1&sku={key}&q=x+y"}},
		{"h -d a=1 --data-raw @b", "", scenario.Request{Method: "POST", Path: "/", Body: "a=1&@b", Headers: headers{"Content-Type": form}}},
		{`h -d '{"id": "p7"}'`, "p7", scenario.Request{Method: "POST", Path: "/", Body: `{"id": "{key}"}`, Headers: headers{"Content-Type": form}}},
		{`-XPUT h --json $'{"a":\n"it\'s: #\u2028"}'`, "", scenario.Request{
			Method: "PUT", Path: "/", Body: "{\"a\":\n\"it's: #\u2028\"}", Headers: headers{"Content-Type": "application/json", "Accept": "application/json"},
		}},
		{`h --compressed -H 'pragma: no-cache' -H 'If-None-Match: "a"' -H 'sec-ch-ua: x' -H 'No: yes' -H 'no: 2' -H "X-Key: $K"`, "", scenario.Request{
			Method: "GET", Path: "/", Headers: headers{"Accept-Encoding": "gzip", "No": "yes, 2", "X-Key": "${env:K}"},
		}},
	} {
		s, _ := start(t, c.command)
		c.want.Expect.Status = []int{200}
		if !reflect.DeepEqual(s.Request, c.want) || strings.Join(s.Keys.Values, ",") != c.key || !s.RequireTarget {
			t.Errorf("%s: got %+v with the keys %q", c.command, s.Request, s.Keys.Values)
		}
	}
}

func TestCredentialsBecomeReferences(t *testing.T) {
	for command, want := range map[string]string{
		`h -H 'authorization: Bearer hunter2'`:                 "TOKEN",
		`h -H 'Authorization: hunter2'`:                        "AUTHORIZATION",
		`h --oauth2-bearer hunter2 -H 'X-Api-Key: hunter2'`:    "API_KEY TOKEN",
		`h -u me:hunter2`:                                      "BASIC_AUTH",
		`http://me:hunter2@h`:                                  "BASIC_AUTH",
		`h -b a=hunter2 -H 'Cookie: b=hunter2'`:                "COOKIE",
		`h -H 'X-Odd: hunter2hunter2hunter2'`:                  "ODD",
		`h -e 'http://h/?t=hunter2'`:                           "",
		`'h/?accessToken=hunter2&pwd=hunter2&author=ann'`:      "ACCESS_TOKEN API_PWD",
		`'h/hook/hunter2hunter2hunter2/a;jsessionid=hunter2'`:  "JSESSIONID PATH_TOKEN",
		`h -d 'user=me&password=hunter2'`:                      "PASSWORD",
		`h -d '{"a":{"secret":"hunter2"},"secret":"hunter2"}'`: "SECRET SECRET_2",
		`h -d '{"query":"{a(password: \"hunter2\")}"}'`:        "QUERY",
		`h -d '<password>hunter2</password>'`:                  "BODY",
	} {
		s, shown := start(t, command)
		if got := strings.Join(s.EnvNames(), " "); got != want || strings.Contains(shown, "hunter") {
			t.Errorf("%s: got the variables %q, want %q, in\n%s", command, got, want, shown)
		}
	}
}
