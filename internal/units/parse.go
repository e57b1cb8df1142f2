// Package units reads and writes numbers, rates and durations as people type them.
//
// An error names the text and the cure. The caller adds the place.
package units

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// ErrTooLarge is the error of a value that its type cannot hold.
var ErrTooLarge = errors.New("too large")

// longestText keeps the arithmetic, and the messages that quote the text, small.
const longestText = 64

var (
	numberPattern = regexp.MustCompile(`^([+-]?(?:\d[\d,_]*\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?) ?([kKM]?)$`)
	// Digits come in threes, or in twos before the last three as in 1,00,000.
	groupedPattern = regexp.MustCompile(`^[+-]?[1-9](?:\d{0,2}(?:,\d{3})+|\d?(?:,\d\d)+,\d{3})(?:\.\d*)?$`)
	// A comma that cannot set thousands apart is a decimal one. 10,00 is more
	// likely a slip.
	decimalCommaPattern = regexp.MustCompile(`^[+-]?(?:0,\d+|\d+,(?:\d|[1-9]\d|0[1-9]))$`)
	// In much of Europe 1,500 is one and a half, and 10.000 is ten thousand.
	oneCommaPattern = regexp.MustCompile(`^[+-]?[1-9]\d{0,2},\d{3}(?: ?[kKM])?$`)
	spacedPattern   = regexp.MustCompile(`^[1-9]\d{0,2}(?:[ '’]\d{3})+`)
	pointedPattern  = regexp.MustCompile(`^[1-9]\d{0,2}\.\d{3}$`)
	termPattern     = regexp.MustCompile(`^([\d.][\d.,_]*) ?(\pL*) ?`)
	ratePattern     = regexp.MustCompile(`(?i)^(.*?) ?(?:[rq]ps|(?:r|reqs?|requests?)? ?(?:/| per ) ?(.+))$`)
)

// ParseNumber reads a finite number that may well have decimals: 0.8, 0,8, -2,
// 1e6, 10_000, 10k or 2M.
func ParseNumber(text string) (float64, error) {
	if oneCommaPattern.MatchString(tidy(text)) {
		return 0, ambiguousComma(text)
	}
	exact, err := parseExact(tidy(text))
	if err != nil {
		return 0, err
	}
	number, _ := exact.Float64()
	if math.IsInf(number, 0) {
		return 0, fmt.Errorf("%s is %w", quote(text), ErrTooLarge)
	}
	return number, nil
}

// ParseCount reads a whole number of zero or more, such as 10,000, or in any
// form that ParseNumber takes.
func ParseCount(text string) (int64, error) {
	exact, err := parseExact(tidy(text))
	switch {
	case err != nil:
		return 0, err
	case exact.Sign() < 0:
		return 0, negative(text)
	case pointedPattern.MatchString(tidy(text)):
		return 0, fmt.Errorf("the point in %s is ambiguous; write a whole number without one", quote(text))
	case !exact.IsInt():
		return 0, fmt.Errorf("%s is not a whole number", quote(text))
	case !exact.Num().IsInt64():
		return 0, fmt.Errorf("%s is %w", quote(text), ErrTooLarge)
	}
	return exact.Num().Int64(), nil
}

// ParseRate reads a rate of zero or more, and gives it per second: 500, 500/s,
// 2k/s, 30000/m, 50/100ms or 500 rps.
func ParseRate(text string) (float64, error) {
	count, period := tidy(text), time.Second
	if parts := ratePattern.FindStringSubmatch(count); parts != nil {
		count = parts[1]
		if per := parts[2]; per != "" {
			if !termPattern.MatchString(per) {
				per = "1" + per
			}
			period, _ = ParseDuration(per) // zero on an error, which is refused below
		}
	}
	if period == 0 || !numberPattern.MatchString(count) {
		return 0, fmt.Errorf("%s is not a rate; write it like 500, 2k/s or 30000/m", quote(text))
	}
	// Only a final zero marks it out from a computed rate, such as 333.333.
	if pointedPattern.MatchString(count) && strings.HasSuffix(count, "0") {
		return 0, fmt.Errorf("the point in %s is ambiguous; write thousands without it, and decimals without a final zero", quote(text))
	}
	exact, err := parseExact(count)
	if err != nil {
		return 0, err
	}
	rate, _ := exact.Mul(exact, big.NewRat(int64(time.Second), int64(period))).Float64()
	switch {
	case exact.Sign() < 0:
		return 0, negative(text)
	case math.IsInf(rate, 0):
		return 0, fmt.Errorf("%s is %w", quote(text), ErrTooLarge)
	}
	return rate, nil
}

// ParseDuration reads a duration of zero or more: 200ms, 5 s, 1m30s, 2 min, 1h
// or 1d. Only 0 may go without a unit.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.ToLower(tidy(text))
	rest, minus := strings.CutPrefix(rest, "-")
	malformed := fmt.Errorf("%s is not a duration; write it like 200ms, 5s or 1m30s", quote(text))
	if rest == "" || len(rest) > longestText {
		return 0, malformed
	}
	total := new(big.Rat)
	for whole := rest; rest != ""; {
		term := termPattern.FindStringSubmatch(rest)
		if term == nil || !numberPattern.MatchString(term[1]) {
			return 0, malformed
		}
		amount, err := parseExact(term[1])
		if err != nil {
			return 0, err
		}
		unit, known := durationUnit(term[2])
		switch bare := term[1] == whole; {
		case bare && amount.Sign() != 0 && minus:
			return 0, negative(text)
		case bare && amount.Sign() != 0:
			return 0, fmt.Errorf("%s needs a unit, such as %[2]ss or %[2]sms", quote(text), whole)
		case !bare && !known:
			return 0, malformed
		case unit >= time.Second && oneCommaPattern.MatchString(term[1]):
			return 0, ambiguousComma(text)
		}
		total.Add(total, amount.Mul(amount, big.NewRat(int64(unit), 1)))
		rest = rest[len(term[0]):]
	}
	nanoseconds := new(big.Int).Quo(total.Num(), total.Denom())
	switch {
	case minus && total.Sign() != 0:
		return 0, negative(text)
	case !nanoseconds.IsInt64():
		return 0, fmt.Errorf("%s is %w", quote(text), ErrTooLarge)
	}
	return time.Duration(nanoseconds.Int64()), nil
}

// ParseBool reads true, yes or on, or false, no or off, in any letter case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(tidy(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%s must be true or false", quote(text))
}

func durationUnit(name string) (time.Duration, bool) {
	switch name {
	case "ns":
		return time.Nanosecond, true
	case "us", "µs", "μs": // the micro sign and the Greek letter
		return time.Microsecond, true
	case "ms", "msec", "msecs", "millisecond", "milliseconds":
		return time.Millisecond, true
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, true
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, true
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, true
	case "d", "day", "days":
		return 24 * time.Hour, true
	}
	return 0, false
}

// parseExact works in fractions, since in floats 1.1k is not 1,100.
func parseExact(text string) (*big.Rat, error) {
	malformed := fmt.Errorf("%s is not a number; write it like 500, 0.8 or 10k", quote(text))
	parts := numberPattern.FindStringSubmatch(text)
	if parts == nil || len(text) > longestText {
		return nil, malformed
	}
	if decimalCommaPattern.MatchString(parts[1]) {
		parts[1] = strings.Replace(parts[1], ",", ".", 1)
	} else if strings.Contains(parts[1], ",") && !groupedPattern.MatchString(parts[1]) || parts[2] != "" && oneCommaPattern.MatchString(text) {
		return nil, ambiguousComma(text)
	}
	exact, ok := new(big.Rat).SetString(strings.NewReplacer(",", "", "_", "").Replace(parts[1]))
	if !ok {
		return nil, malformed
	}
	switch parts[2] {
	case "k", "K":
		exact.Mul(exact, big.NewRat(1e3, 1))
	case "M":
		exact.Mul(exact, big.NewRat(1e6, 1))
	}
	return exact, nil
}

var thousandsMarks = strings.NewReplacer(" ", "", "'", "", "’", "")

// tidy trims the text, turns each run of spaces of any kind into one, and closes
// up 10 000 and 10'000.
func tidy(text string) string {
	return spacedPattern.ReplaceAllStringFunc(strings.Join(strings.Fields(text), " "), thousandsMarks.Replace)
}

func ambiguousComma(text string) error {
	return fmt.Errorf("the comma in %s is ambiguous; write decimals with a point, as in 1.5, and thousands with nothing, as in 1500", quote(text))
}

func negative(text string) error {
	return fmt.Errorf("%s is negative; it must be 0 or more", quote(text))
}

func quote(text string) string {
	if len(text) > longestText {
		return strconv.Quote(strings.ToValidUTF8(text[:longestText], "") + "…")
	}
	return strconv.Quote(text)
}
