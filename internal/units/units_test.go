package units

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
)

func accepts[T comparable](t *testing.T, parse func(string) (T, error), cases map[string]T) {
	t.Helper()
	for text, want := range cases {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
		}
	}
}

func refuses[T any](t *testing.T, parse func(string) (T, error), cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v; want an error with %s", text, got, err, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	accepts(t, ParseDuration, map[string]time.Duration{
		"0": 0, "0s": 0, "5 s": 5 * time.Second, " 5\u00a0S ": 5 * time.Second, "1m30s": 90 * time.Second,
		"1 min 30 sec": 90 * time.Second, "200ms": 200 * time.Millisecond, "2 min": 2 * time.Minute,
		"1h": time.Hour, "1d": 24 * time.Hour, "5.01s": 5010 * time.Millisecond, ".5s": 500 * time.Millisecond,
		"85µs": 85 * time.Microsecond, "85us": 85 * time.Microsecond, "10,000ms": 10 * time.Second, "010s": 10 * time.Second,
		"1,5s": 1500 * time.Millisecond, "0,250 s": 250 * time.Millisecond, "1 500 ms": 1500 * time.Millisecond,
	})
	refuses(t, ParseDuration, map[string]string{
		"5":          `"5" needs a unit, such as 5s or 5ms`,
		"-5s":        `"-5s" is negative; it must be 0 or more`,
		"1m30":       `"1m30" is not a duration; write it like 200ms, 5s or 1m30s`,
		"1,500s":     `the comma in "1,500s" is ambiguous`,
		"999999999d": `"999999999d" is too large`,
		"":           "not a duration", "NaN": "not a duration", "5 weeks": "not a duration", "1.2.3s": "not a duration", "0:30": "not a duration",
	})
}

func TestParseRate(t *testing.T) {
	accepts(t, ParseRate, map[string]float64{
		"500": 500, "500/s": 500, "30000/m": 500, "10k": 10000, "2k/s": 2000, "1.1k": 1100, "0.5": 0.5, "3,600 / h": 1,
		"500 rps": 500, "500 req/s": 500, "500r/s": 500, "60 per minute": 1, "50/100ms": 500, "1e+06": 1e6, "0": 0,
		"1,5/s": 1.5, "2,5k": 2500, "2,000/s": 2000, "2\u202f000/s": 2000, "333.333": 333.333, "2000/S": 2000,
	})
	refuses(t, ParseRate, map[string]string{
		"-5":    `"-5" is negative; it must be 0 or more`,
		"fast":  `"fast" is not a rate; write it like 500, 2k/s or 30000/m`,
		"1e999": "too large", "NaN": "not a rate", ".inf": "not a rate", "5/0s": "not a rate", "5/x": "not a rate",
		"5m": "not a rate", "5/": "not a rate", "10,00/s": "ambiguous", "2.000/s": "ambiguous", "1,500k": "ambiguous",
	})
}

func TestParseCount(t *testing.T) {
	accepts(t, ParseCount, map[string]int64{
		"10k": 10000, "10,000": 10000, "10_000": 10000, "1e6": 1e6, "1.1k": 1100, "2M": 2e6, "1,00,000": 100000,
		"10 000": 10000, "10'000": 10000, "1,5k": 1500, "010": 10, "100.0": 100, "9223372036854775807": math.MaxInt64,
	})
	refuses(t, ParseCount, map[string]string{
		"1,5":    `"1,5" is not a whole number`,
		"10.000": `the point in "10.000" is ambiguous; write a whole number without one`,
		"1.5":    `"1.5" is not a whole number`,
		"1,0000": "ambiguous", "-1": "negative", "9223372036854775808": "too large", "1e99999999": "not a number", "0x10": "not a number",
	})
}

func TestParseNumber(t *testing.T) {
	accepts(t, ParseNumber, map[string]float64{"0.8": 0.8, "-2": -2, "1,234.5": 1234.5, "1.250": 1.25, "0,8": 0.8, "1,25": 1.25})
	refuses(t, ParseNumber, map[string]string{
		"NaN": `"NaN" is not a number; write it like 500, 0.8 or 10k`, "Inf": "not a number", "1e400": "too large", "1,500": "ambiguous",
		strings.Repeat("9", 1<<16): `9…" is not a number`,
	})
}

func TestParseBool(t *testing.T) {
	accepts(t, ParseBool, map[string]bool{"TRUE": true, "Yes": true, "on": true, "False": false, "no": false})
	refuses(t, ParseBool, map[string]string{"maybe": "must be true or false", "": "must be true or false"})
}

// What is accepted is finite, and not negative where it must not be. Where the
// standard library reads the text too, the two agree.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"2k/s", "1m30s", "1,5 s", "10 000", "1e308", "50/100ms", "NaN", "-0.5", "1,00,000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if number, err := ParseNumber(text); err == nil {
			if want, err := strconv.ParseFloat(text, 64); math.IsNaN(number) || math.IsInf(number, 0) || err == nil && number != want {
				t.Errorf("%q is the number %v", text, number)
			}
		}
		if rate, err := ParseRate(text); err == nil && (!(rate >= 0) || math.IsInf(rate, 0)) {
			t.Errorf("%q is the rate %v", text, rate)
		}
		if count, err := ParseCount(text); err == nil {
			if want, err := strconv.ParseInt(text, 10, 64); count < 0 || err == nil && count != want {
				t.Errorf("%q is the count %v", text, count)
			}
		}
		if d, err := ParseDuration(text); err == nil {
			// The library rounds each term down to a nanosecond.
			if want, err := time.ParseDuration(text); d < 0 || err == nil && (d-want).Abs() > longestText {
				t.Errorf("%q is the duration %v", text, d)
			}
		}
	})
}

func TestDisplay(t *testing.T) {
	got := []string{
		Duration(0), Duration(200 * time.Millisecond), Duration(1204 * time.Millisecond), Duration(85 * time.Microsecond),
		Duration(90400 * time.Millisecond), Duration(999900 * time.Microsecond), Duration(59990 * time.Millisecond),
		Duration(2 * time.Hour), Duration(-12345 * time.Microsecond),
		Count(999), Count(10001), Count(-123456),
		Plural(1, "key"), Plural(10000, "key"), Plural(0, "retry"), Plural(2, "miss"),
	}
	const want = `["0" "200ms" "1.2s" "85µs" "1m30s" "1s" "1m" "2h" "-12.3ms" "999" "10,001" "-123,456" "1 key" "10,000 keys" "0 retries" "2 misses"]`
	if text := fmt.Sprintf("%q", got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestExactDurationReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		d := time.Duration(random.Int64() >> random.IntN(63))
		if got, err := ParseDuration(ExactDuration(d)); got != d || err != nil {
			t.Fatalf("%s read back as %v, %v", ExactDuration(d), got, err)
		}
	}
}
