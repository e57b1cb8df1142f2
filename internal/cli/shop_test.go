package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stampede/stampede/internal/result"
	"github.com/stampede/stampede/internal/testserver"
	"github.com/stampede/stampede/probe"
)

// shopScenario gives each key a λ×T of 15, on a pool of 10.
const shopScenario = `
require_target: true
duration: 8s
keys: {file: ids.csv, column: sku}
request:
  headers: {Authorization: "Bearer ${env:TOKEN}"}
  expect: {status: 200}
traffic:
  - {name: items, shape: steady, rate: 100, ttl: 1s, request: {path: "/items/{key}"}}
  - {name: prices, shape: steady, rate: 100, ttl: 2s, request: {path: "/prices/{key}"}}
  - {name: stock, shape: steady, rate: 100, ttl: 1500ms, request: {path: "/stock/{key}"}}
checks:
  - "items: verdict == protected"
  - "prices: verdict == protected"
  - "stock: verdict == protected"
  - "items: amplification <= 1.5"
  - "prices: amplification <= 1.5"
  - "stock: amplification <= 1.5"
  - verdict != stampede
  - peak_concurrency < 8
`

const shopToken = "hunter-two"

var shopEndpoints = []testserver.CacheAsideEndpoint{
	{Name: "items", TTL: time.Second, Lock: true},
	{Name: "prices", TTL: 2 * time.Second},
	{Name: "stock", TTL: 1500 * time.Millisecond, Lock: true},
}

// A shopRun is the program's run on an app with three endpoints, and PostgreSQL's own log of it.
type shopRun struct {
	result.Run
	code       int
	output     string
	statements []string
}

func runShop(t *testing.T, token string, flags ...string) shopRun {
	t.Helper()
	postgres, redis, tap := testserver.Postgres(t), testserver.Redis(t), testserver.FreeAddr(t)
	app := testserver.CacheAside(t, testserver.CacheAsideConfig{
		Redis: redis.Addr, Postgres: postgres.DSN(tap), QueryTime: 300 * time.Millisecond, Endpoints: shopEndpoints, Token: shopToken,
	})
	dir := t.TempDir()
	for name, text := range map[string]string{"shop.yaml": shopScenario, "ids.csv": "\ufeffname;sku\r\nMug;007\r\n;\r\nTea;thé/vert 2\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	args := []string{"run", "shop.yaml", "--target", app, "--tap", tap + "=postgres://" + postgres.Addr, "--out", "."}
	program := exec.CommandContext(t.Context(), "stampede", append(args, flags...)...)
	program.Dir, program.Env = dir, append(os.Environ(), "TOKEN="+token+"\n")
	output, _ := program.CombinedOutput()
	t.Logf("%s", output)

	path := filepath.Join(dir, result.FileName)
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(output)+string(saved), token) || !strings.Contains(string(saved), "Bearer ${env:TOKEN}") {
		t.Error("the token is shown or saved, or its reference is not")
	}
	r, err := result.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return shopRun{r.Runs[0], program.ProcessState.ExitCode(), string(output), postgres.Statements()}
}

func TestShopNamesTheEndpointThatStampedes(t *testing.T) {
	t.Parallel()
	run := runShop(t, shopToken)
	if run.code != 1 || run.Verdict != probe.Stampede || !strings.Contains(run.Reasons[0], "prices") || len(run.Streams) != len(shopEndpoints) {
		t.Fatalf("got exit code %d and %s, with %d streams: %v", run.code, run.Verdict, len(run.Streams), run.Reasons)
	}
	for i, endpoint := range shopEndpoints {
		stream, want := run.Streams[i], probe.Stampede
		if endpoint.Lock {
			want = probe.Protected
		}
		if stream.Name != endpoint.Name || stream.Verdict != want {
			t.Errorf("%s is %s, want %s: %v", stream.Name, stream.Verdict, want, stream.Reasons)
		}
		logged := slices.DeleteFunc(slices.Clone(run.statements), func(query string) bool { return query != endpoint.Query() })
		if calls := *stream.Origin.Calls; calls != int64(len(logged)) {
			t.Errorf("%s: counted %d calls, and PostgreSQL logged %d", stream.Name, calls, len(logged))
		}
	}
	for _, check := range run.Checks {
		cleared := strings.HasPrefix(check.Check, "items:") || strings.HasPrefix(check.Check, "stock:")
		if cleared && check.Outcome != probe.CheckPass || !cleared && check.Outcome != probe.CheckFail {
			t.Errorf("%s: got %s", check.Check, check.Outcome)
		}
	}
}

func TestShopPassesNothingWithAWrongToken(t *testing.T) {
	t.Parallel()
	run := runShop(t, "hunter-three", "--duration", "2s", "--check", "p99 < 10s", "--check", "calls < 100", "--check", "items: p99 < 10s")
	if run.code == 0 || run.Requests.OK != 0 || len(run.Checks) != 11 || !strings.Contains(run.output, "401") {
		t.Errorf("got exit code %d, %d good replies and %d checks", run.code, run.Requests.OK, len(run.Checks))
	}
	for _, check := range run.Checks {
		if check.Outcome == probe.CheckPass {
			t.Errorf("%s passed", check.Check)
		}
	}
}
