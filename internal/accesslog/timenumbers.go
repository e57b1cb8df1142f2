package accesslog

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	// A smaller number of seconds, three years' worth, is an offset.
	leastUnixSeconds = 100_000_000
	firstUnixSecond  = (firstYear - 1970) * 365 * 86400
	lastUnixSecond   = (lastYear - 1970) * 365 * 86400
)

var (
	scientific = regexp.MustCompile(`^(\d)(?:[.,](\d+))?[eE]([+-]?\d\d?)$`)
	// One point or comma alone is a decimal mark.
	grouped = []*regexp.Regexp{
		regexp.MustCompile(`^(\d{1,3}(?:[\pZ'’_]\d{3})+)([.,]\d+)?$`),
		regexp.MustCompile(`^(\d{1,3}(?:,\d{3})+)(\.\d+)?$`),
		regexp.MustCompile(`^(\d{1,3}(?:\.\d{3})+)(,\d+)?$`),
	}
)

// readNumber reads an offset or a Unix time, whose size tells its unit.
func (t *timeReader) readNumber(text []byte, unit time.Duration) (moment, error) {
	whole, billionths, mark, ok := splitNumber(text)
	if !ok {
		plain, err := plainNumber(string(text))
		if err != nil {
			return moment{}, err
		}
		if whole, billionths, mark, ok = splitNumber([]byte(plain)); !ok {
			return moment{}, errTime
		}
	} else if err := t.checkMark(text, whole, mark); err != nil {
		return moment{}, err
	}
	m := moment{offset: whole < leastUnixSeconds*int64(time.Second/max(unit, 1)), bare: unit == 0}
	switch {
	case unit == 0 && whole < leastUnixSeconds:
		unit = time.Second
	case unit == 0 || !m.offset:
		m.offset, m.bare, unit = false, false, time.Second
		for limit := int64(1e11); unit > 1 && whole >= limit; limit *= 1000 {
			unit /= 1000
		}
		if seconds := whole / int64(time.Second/unit); seconds < firstUnixSecond || seconds > lastUnixSecond {
			return moment{}, errTime
		}
	}
	m.nanos, m.precise = whole*int64(unit)+billionths*int64(unit)/second, mark != 0 || unit < time.Second
	return m, nil
}

// splitNumber is decimal for numbers as long as Unix nanoseconds, and for either decimal mark.
func splitNumber(text []byte) (whole, billionths int64, mark byte, ok bool) {
	i := 0
	for ; i < len(text) && isDigit(text[i]); i++ {
		if whole >= math.MaxInt64/10 {
			return 0, 0, 0, false
		}
		whole = 10*whole + int64(text[i]-'0')
	}
	if i == len(text) {
		return whole, 0, 0, i > 0
	}
	mark = text[i]
	place := second
	for _, c := range text[i+1:] {
		if !isDigit(c) {
			return 0, 0, 0, false
		}
		place /= 10
		billionths += place * int64(c-'0')
	}
	return whole, billionths, mark, (mark == '.' || mark == ',') && len(text) > 1
}

// checkMark refuses to take 1,500 for one and a half without a reason.
func (t *timeReader) checkMark(text []byte, whole int64, mark byte) error {
	if mark == 0 || mark == t.mark {
		return nil
	}
	mayGroup := whole > 0 && whole < 1000 && len(text)-bytes.IndexByte(text, mark) == len(",000")
	if mayGroup && (t.mark != 0 || mark != t.usual) {
		return refuse("the time is ambiguous: its %q may mark decimals or thousands; write the times without thousands separators, and with a decimal %q", string(mark), string(t.usual))
	}
	t.mark = mark
	return nil
}

// plainNumber writes out an exponent, and drops thousands separators.
func plainNumber(text string) (string, error) {
	for _, pattern := range grouped {
		if found := pattern.FindStringSubmatch(text); found != nil {
			return strings.Map(func(r rune) rune {
				if r < '0' || r > '9' {
					return -1
				}
				return r
			}, found[1]) + found[2], nil
		}
	}
	found := scientific.FindStringSubmatch(text)
	if found == nil {
		return "", errTime
	}
	digits := found[1] + found[2]
	exponent, _ := strconv.Atoi(found[3])
	const spreadsheetDigits = 6
	switch {
	case exponent >= 9 && len(digits) <= spreadsheetDigits:
		return "", refuse("the time is rounded to a few digits and an exponent, as a spreadsheet does; export the log again, with that column formatted as text")
	case exponent < 0:
		return "0." + strings.Repeat("0", -exponent-1) + digits, nil
	}
	digits += strings.Repeat("0", max(exponent+1-len(digits), 0))
	return digits[:exponent+1] + "." + digits[exponent+1:], nil
}
