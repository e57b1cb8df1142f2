package live

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/stampede/stampede/scenario"
)

func startService(t *testing.T, yaml string) *Service {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	service, err := NewService(t.Context(), Options{Scenario: s, Strategy: s.Strategies[0]})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(service.Close)
	return service
}

func expectCache(t *testing.T, service *Service, path, want string) {
	t.Helper()
	reply := httptest.NewRecorder()
	service.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	if got := reply.Header().Get("X-Cache"); got != want || reply.Code != http.StatusOK {
		t.Errorf("%s is a %d %s, want %s", path, reply.Code, got, want)
	}
}

func awaitCalls(service *Service, calls int64) {
	for end := time.Now().Add(10 * time.Second); service.Totals().Calls < calls && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
	}
}

func TestServiceSaysWhoWaited(t *testing.T) {
	t.Parallel()
	service := startService(t, "{cache: {ttl: 1m}, origin: {latency: 700ms}, strategies: [single-flight]}")
	expectCache(t, service, "/items/0", "hit")
	led := make(chan struct{})
	go func() {
		defer close(led)
		expectCache(t, service, "/any?x=1", "miss")
	}()
	awaitCalls(service, 1)
	expectCache(t, service, "/any?x=1", "waited")
	<-led
	expectCache(t, service, "/any?x=1", "hit")
	if got := service.Totals(); got != (Totals{Requests: 4, Calls: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestServiceSaysStale(t *testing.T) {
	service := startService(t, "{cache: {ttl: 1ms}, strategies: [{use: stale-while-revalidate, stale_for: 1m}]}")
	time.Sleep(5 * time.Millisecond)
	expectCache(t, service, "/items/0", "stale")
}

func TestServiceForgetsThePathLongestUnasked(t *testing.T) {
	service := startService(t, "{cache: {ttl: 10m}, origin: {latency: 1ns}, strategies: [naive]}")
	service.paths.end = 1 + 3 // room for three
	for i := range 10 {
		expectCache(t, service, "/"+strconv.Itoa(i), "miss")
		expectCache(t, service, "/0", "hit")
	}
	expectCache(t, service, "/1", "miss")
	expectCache(t, service, "/items/0", "hit")
	if held := len(service.paths.byDigest); held != 3 {
		t.Errorf("it holds %d paths, want 3", held)
	}
}

func TestServiceCronRefreshesOnlyTheScenariosKeys(t *testing.T) {
	t.Parallel()
	service := startService(t, "{keys: 3, cache: {ttl: 1s}, origin: {latency: 1ms}, strategies: [cron-refresh]}")
	awaitCalls(service, 3)
	time.Sleep(100 * time.Millisecond)
	if calls := service.Totals().Calls; calls < 3 || calls > 30 {
		t.Errorf("got %d calls, want 3 a round", calls)
	}
}
