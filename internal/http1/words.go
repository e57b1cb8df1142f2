package http1

import "math"

// parseNumber takes digits alone, where strconv would take a sign, and would
// allocate for the string.
func parseNumber(digits []byte, base int64) (n int64, ok bool) {
	for _, c := range digits {
		digit := base
		if lower := c | 0x20; '0' <= c && c <= '9' {
			digit = int64(c - '0')
		} else if 'a' <= lower && lower <= 'f' {
			digit = int64(lower-'a') + 10
		}
		if digit >= base || n >= math.MaxInt64/16 {
			return 0, false
		}
		n = n*base + digit
	}
	return n, len(digits) > 0
}

// isWord ignores the case of ASCII letters.
func isWord(b []byte, word string) bool {
	return len(b) == len(word) && (string(b) == word || sameLetters(b, word))
}

func sameLetters(b []byte, word string) bool {
	for i, c := range b {
		if lower := c | 0x20; c != word[i] && (lower != word[i]|0x20 || lower < 'a' || lower > 'z') {
			return false
		}
	}
	return true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func trimBlanks(b []byte) []byte {
	for len(b) > 0 && isBlank(b[0]) {
		b = b[1:]
	}
	for len(b) > 0 && isBlank(b[len(b)-1]) {
		b = b[:len(b)-1]
	}
	return b
}
