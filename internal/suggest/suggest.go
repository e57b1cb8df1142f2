// Package suggest finds the name that someone meant to type.
package suggest

import (
	"strconv"
	"strings"
)

// Nearest gives the name that typed is most likely a slip for: one within a few
// edits, or else the only one that it begins or extends. Letter case and the
// choice of hyphen, underscore or space do not count. The first name wins a tie.
func Nearest(typed string, names []string) (string, bool) {
	plain := fold(typed)
	letters := []rune(plain)
	nearest, fewest := "", max(1, min(len(letters)/3, 3))+1
	var related []string
	for _, name := range names {
		other := fold(name)
		if min(len(plain), len(other)) >= 3 && (strings.HasPrefix(other, plain) || strings.HasPrefix(plain, other)) {
			related = append(related, name)
		}
		// No need to compare a text that is far longer than the name.
		if len(letters) < len(other)+fewest {
			if n := edits(letters, []rune(other)); n < fewest && n < len(letters) {
				nearest, fewest = name, n
			}
		}
	}
	if nearest == "" && len(related) == 1 {
		nearest = related[0]
	}
	return nearest, nearest != ""
}

// Hint ends an error message: `did you mean "ttl"?` when a name is near, and
// `choose from a, b, c` when none is.
func Hint(typed string, names []string) string {
	if name, ok := Nearest(typed, names); ok {
		return "did you mean " + strconv.Quote(name) + "?"
	}
	return "choose from " + strings.Join(names, ", ")
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

// edits counts the insertions, deletions, replacements and swaps of neighbours
// that turn a into b.
func edits(a, b []rune) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			if i == 0 || j == 0 {
				cost[i][j] = i + j
				continue
			}
			replace := cost[i-1][j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			cost[i][j] = min(replace, cost[i-1][j]+1, cost[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				cost[i][j] = min(cost[i][j], cost[i-2][j-2]+1)
			}
		}
	}
	return cost[len(a)][len(b)]
}
