package sensor

import (
	"regexp"
	"strings"
)

// A Kind is the calls that differ only in their values: a statement, or a method
// and a path with its numbers left out.
type Kind struct {
	Label string
	// Pattern is a regular expression for the labels of its calls.
	Pattern string
}

const anyNumber = "{n}"

// numberInPath also finds the digits that are no value: an escape, and an API's version.
var numberInPath = regexp.MustCompile(`%[[:xdigit:]]{2}|/v\d+\b|\d+`)

// Kind is what the subject is an instance of.
func (s Subject) Kind() Kind {
	if s.Path == "" {
		return Kind{s.Label, "^" + regexp.QuoteMeta(s.Label) + "$"}
	}
	label := numberInPath.ReplaceAllStringFunc(s.Label, func(found string) string {
		if found[0] == '%' || found[0] == '/' {
			return found
		}
		return anyNumber
	})
	return Kind{label, "^" + strings.ReplaceAll(regexp.QuoteMeta(label), regexp.QuoteMeta(anyNumber), `\d+`) + "$"}
}

// Split parts the calls whose label matches from the rest. A nil match takes all.
func (r Reading) Split(match *regexp.Regexp) (chosen, rest Reading) {
	if match == nil {
		return r, Reading{Epoch: r.Epoch}
	}
	chosen.Epoch, rest.Epoch = r.Epoch, r.Epoch
	type place struct {
		side    *Reading
		subject int
	}
	places := make([]place, len(r.Subjects))
	for i, s := range r.Subjects {
		side := &rest
		if match.MatchString(s.Label) {
			side = &chosen
		}
		places[i] = place{side, len(side.Subjects)}
		side.Subjects = append(side.Subjects, s)
	}
	for _, call := range r.Calls {
		p := places[call.Subject]
		call.Subject = p.subject
		p.side.Calls = append(p.side.Calls, call)
	}
	return chosen, rest
}
