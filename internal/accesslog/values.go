package accesslog

import (
	"bytes"
	"strconv"
	"time"
)

// decimal reads digits with an optional fraction, without the rounding of a float.
func decimal(text []byte) (whole, billionths int64, pointed, ok bool) {
	const mostDigits = 18
	digits, fraction, pointed := bytes.Cut(text, []byte("."))
	if len(digits) == 0 || len(digits) > mostDigits {
		return 0, 0, false, false
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, 0, false, false
		}
		whole = 10*whole + int64(c-'0')
	}
	place := int64(1e9)
	for _, c := range fraction {
		if c-'0' > 9 {
			return 0, 0, false, false
		}
		place /= 10
		billionths += place * int64(c-'0')
	}
	return whole, billionths, pointed, true
}

const localLayout = "02/Jan/2006:15:04:05 -0700"

// A time with no zone is left out: a guess could be hours wrong.
var timeLayouts = []string{localLayout, time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02 15:04:05Z07:00"}

// A clock reads times. It remembers the last second that it saw in words, since
// most lines share theirs with the one before.
type clock struct {
	text, scratch []byte // without the fraction
	second        time.Time
}

func (c *clock) read(text []byte) (at time.Time, precise, ok bool) {
	if whole, billionths, pointed, ok := decimal(text); ok {
		// Since 1973, a count of seconds has been below 1e11, and one of milliseconds above.
		switch {
		case whole < 1e8 || whole >= 1e17:
			return time.Time{}, false, false
		case whole < 1e11:
			return time.Unix(whole, billionths), pointed, true
		case whole < 1e14:
			return time.UnixMilli(whole), true, true
		}
		return time.UnixMicro(whole), true, true
	}

	var fraction time.Duration
	before, after, precise := bytes.Cut(text, []byte("."))
	for place := time.Second / 10; len(after) > 0 && after[0]-'0' <= 9; place, after = place/10, after[1:] {
		fraction += place * time.Duration(after[0]-'0')
	}
	c.scratch = append(append(c.scratch[:0], before...), after...)
	if len(c.text) > 0 && bytes.Equal(c.scratch, c.text) {
		return c.second.Add(fraction), precise, true
	}
	for _, layout := range timeLayouts {
		if second, err := time.Parse(layout, string(c.scratch)); err == nil {
			c.text, c.scratch, c.second = c.scratch, c.text, second
			return second.Add(fraction), precise, true
		}
	}
	return time.Time{}, false, false
}

// unescape undoes what nginx, Apache and JSON do to a byte that is unsafe in a log.
func unescape(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	plain := make([]byte, 0, len(text))
	for rest := string(text); rest != ""; {
		if rest[0] != '\\' {
			plain, rest = append(plain, rest[0]), rest[1:]
			continue
		}
		value, multibyte, tail, err := strconv.UnquoteChar(rest, '"')
		switch {
		case err != nil: // as in \/
			tail = rest[1:]
		case multibyte:
			plain = append(plain, string(value)...)
		default:
			plain = append(plain, byte(value))
		}
		rest = tail
	}
	return plain
}

// indexUnescaped finds the first separator that no backslash escapes.
func indexUnescaped(text, separator []byte) int {
	for from := 0; ; {
		i := bytes.Index(text[from:], separator)
		if i < 0 {
			return -1
		}
		at := from + i
		backslashes := 0
		for at-backslashes > 0 && text[at-backslashes-1] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
		from = at + 1
	}
}
