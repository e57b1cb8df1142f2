package strategy

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// What the strategies do under traffic is tested in internal/sim.

func TestBadSettings(t *testing.T) {
	for _, c := range []struct{ use, setting, value, want string }{
		{"refresh-ahead", "windw", "1s", `did you mean "window"?`},
		{"naive", "gate", "true", `naive has no setting "gate"`},
		{"refresh-ahead", "window", "5s", "not shorter than the TTL"},
		{"refresh-ahead", "gate", "maybe", "must be true or false"},
		{"stale-while-revalidate", "stale_for", "366d", "limit of 365 days"},
		{"lease", "poll", "100000d", "limit of 365 days"},
		{"xfetch", "beta", "1e300", "limit of 1,000,000"},
		{"xfetch", "beta", "NaN", "not a number"},
		{"naive", "jitter", "-1s", "negative"},
		{"single-flight", "wait_timeout", "100", "needs a unit"},
		{"single-flight", "fallback", "stal", `did you mean "stale"?`},
		{"distributed-lock", "poll", "0s", "use 1ms or more"},
		{"distributed-lock", "lock_ttl", "100us", "use 1ms or more"},
		{"distributed-lock", "backoff", "0.5", "use 1 or more"},
		{"distributed-lock", "max_retries", "-1", "negative"},
		{"lease", "interval", "10", "needs a unit"},
		{"stale-while-revalidate", "stale_if_error", "60", "needs a unit"},
		{"xfetch", "beta", "-1", "use 0 or more"},
		{"cron-refresh", "every", "0s", "use 1ms or more"},
		{"cron-refresh", "top", "0.5", "not a whole number"},
	} {
		err := Check(c.use, map[string]string{c.setting: c.value}, 5*time.Second)
		var bad *SettingError
		if !errors.As(err, &bad) || bad.Setting != c.setting || !strings.Contains(bad.Err.Error(), c.want) {
			t.Errorf("%s with %s: %s gave %v, want a SettingError with %q", c.use, c.setting, c.value, err, c.want)
		}
	}
}

func TestUnknownStrategy(t *testing.T) {
	err := Check("singleflight", nil, time.Second)
	if err == nil || !strings.Contains(err.Error(), `did you mean "single-flight"?`) {
		t.Errorf("got %v", err)
	}
}

func TestJitterGoesWithEveryStrategy(t *testing.T) {
	for _, info := range All() {
		s, err := New(info.Name, map[string]string{"jitter": "2s"}, 10*time.Second)
		if err != nil {
			t.Fatal(err)
		}
		shortest, _ := s.Lifetime(0)
		longer, keep := s.Lifetime(0.75)
		if shortest != 8*time.Second || longer != 11*time.Second || keep < longer {
			t.Errorf("%s: lifetimes %v and %v, kept %v; want 8s and 11s", info.Name, shortest, longer, keep)
		}
	}
}

func TestSettingsTakeAnyCase(t *testing.T) {
	for use, typed := range map[string]map[string]string{
		"single-flight": {"fallback": "Stale", "wait_timeout": "None"},
		"cron-refresh":  {"top": "ALL"},
	} {
		if err := Check(use, typed, time.Second); err != nil {
			t.Error(err)
		}
	}
}

func TestJitterAboveTheTTLKeepsTheMeanLife(t *testing.T) {
	typed := map[string]string{"jitter": "10s"}
	s, err := New("single-flight", typed, 5*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	for random, want := range map[float64]time.Duration{0: time.Millisecond, 0.25: 2500 * time.Millisecond, 0.5: 5 * time.Second, 1: 10 * time.Second} {
		if got, _ := s.Lifetime(random); got != want {
			t.Errorf("a draw of %v lives %v, want %v", random, got, want)
		}
	}
	if got := Warnings("single-flight", typed, 5*time.Second); len(got) != 1 || !strings.Contains(got[0], "counts as 5s") {
		t.Errorf("warnings: %q", got)
	}
	if got := Warnings("single-flight", typed, 10*time.Second); got != nil {
		t.Errorf("a jitter that fits has warnings: %q", got)
	}
}

func TestJitterDefaultsToASixthOfTheTTL(t *testing.T) {
	s, err := New("jitter", nil, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	if shortest, _ := s.Lifetime(0); shortest != 50*time.Second {
		t.Errorf("the shortest lifetime is %v, want 50s", shortest)
	}
}
