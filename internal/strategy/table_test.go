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
		{"refresh-ahead", "gate", "maybe", "neither true nor false"},
		{"jitter", "jitter", "10s", "not shorter than the TTL"},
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

func TestJitterDefaultsToASixthOfTheTTL(t *testing.T) {
	s, err := New("jitter", nil, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	if shortest, _ := s.Lifetime(0); shortest != 50*time.Second {
		t.Errorf("the shortest lifetime is %v, want 50s", shortest)
	}
}
