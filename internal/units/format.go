package units

import (
	"strconv"
	"strings"
	"time"
)

// Duration writes d to three significant figures, or from a minute up to the
// second: 0, 85µs, 200ms, 1.2s, 1m30s, 2h.
func Duration(d time.Duration) string {
	if d == 0 {
		return "0"
	}
	step := time.Nanosecond
	for d.Abs()/step >= 1000 {
		step *= 10
	}
	if d.Abs() >= time.Minute {
		step = time.Second
	}
	return ExactDuration(d.Round(step))
}

// ExactDuration writes d so that ParseDuration gives it back: 0s, 1.234567s, 2m.
func ExactDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Count writes n with a comma between thousands: 10,001.
func Count(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Plural writes n with its noun: 1 key, 10,000 keys, 3 retries.
func Plural(n int64, noun string) string {
	endsIn := func(endings ...string) bool {
		for _, ending := range endings {
			if strings.HasSuffix(noun, ending) {
				return true
			}
		}
		return false
	}
	switch {
	case n == 1:
	case endsIn("s", "x", "ch", "sh"):
		noun += "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy", "uy"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}
