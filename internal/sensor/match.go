package sensor

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/probe"
)

// Keys is what a run asked its target for.
type Keys struct {
	Count  int // the keys are numbered from 0
	Name   func(key int) string
	Number func(name string) (key int, scheduled bool)
	// Paths are the templates sent, each a path and query that may hold {key}.
	Paths []string
	// Method is the one sent. If it is set, a call with another, such as a
	// health check's OPTIONS, does not match by its path.
	Method string
	// HasKey says that {key} stands somewhere in the request. Without it all
	// requests are alike, and count as key 0.
	HasKey bool
}

func (k Keys) onlyOne() bool { return k.Count <= 1 || !k.HasKey }

// lookUp takes only a key's own spelling: 007 is not key 7.
func (k Keys) lookUp(name string) (int, bool) {
	key, ok := k.Number(name)
	return key, ok && k.Name(key) == name
}

// Match gives the calls that began at start or later as probe records, in
// start order, with times since start. An unfinished call filled nothing, so it
// counts as failed.
//
// A call is matched by the rendered path, or else by holding exactly one
// scheduled key among its path segments and parameters. Calls for one key that
// differ only in a request id or the like share a subject.
func (r Reading) Match(start time.Time, keys Keys) []probe.Call {
	calls, _ := r.MatchSubjects(start, keys)
	return calls
}

// MatchSubjects is Match, and also gives an instance of each of the calls'
// subjects, by number.
func (r Reading) MatchSubjects(start time.Time, keys Keys) (calls []probe.Call, subjects []Subject) {
	ties := keys.tieAll(r.Subjects)
	alike := r.interchangeable(ties)
	numbers := slices.Repeat([]int{-1}, len(r.Subjects))
	zero := start.Sub(r.Epoch)
	for _, call := range r.Calls {
		if call.Start < zero {
			continue
		}
		number := &numbers[alike[call.Subject]]
		if *number < 0 {
			*number = len(subjects)
			subjects = append(subjects, r.Subjects[call.Subject])
		}
		calls = append(calls, probe.Call{
			Start:   call.Start - zero,
			End:     call.End - zero,
			Subject: *number,
			Key:     ties[call.Subject].key,
			Match:   ties[call.Subject].match,
			Failed:  call.Failed || call.Unfinished,
		})
	}
	return calls, subjects
}

// A tie is the key that a subject serves, and how surely.
type tie struct {
	key   int
	match probe.Match
}

var unmatched = tie{match: probe.Unmatched}

func (k Keys) tieAll(subjects []Subject) []tie {
	templates := make([]template, len(k.Paths))
	for i, path := range k.Paths {
		templates[i] = parseTemplate(path)
	}
	ties := make([]tie, len(subjects))
	byPath := make([]bool, len(subjects))
	forwarded := false
	varies := varyingParts(subjects)
	for i, s := range subjects {
		if ties[i], byPath[i] = k.tieByPath(templates, s); !byPath[i] {
			ties[i] = k.tieByValue(s, varies)
		}
		forwarded = forwarded || byPath[i] && ties[i].match == probe.Matched
	}
	// A target that forwards our own path has shown what its calls for us look
	// like. Another that names no key is then someone else's, such as a health
	// check. One that does may do so by chance, as /health?verbose=0 does.
	for i, t := range ties {
		switch {
		case !forwarded || byPath[i]:
		case t.match == probe.Matched:
			ties[i].match = probe.Assumed
		default:
			ties[i] = unmatched
		}
	}
	return ties
}

// tieByPath reports whether a template settles the matter. It also does so for
// a path of our form with a key that we never sent.
func (k Keys) tieByPath(templates []template, s Subject) (_ tie, settled bool) {
	// A cache fills itself with a GET when it is asked for a HEAD.
	if k.Method != "" && s.Verb != k.Method && (k.Method != http.MethodHead || s.Verb != http.MethodGet) {
		return unmatched, false
	}
	for _, t := range templates {
		name, fits := t.keyIn(s)
		switch {
		case !fits:
		case t.hasKey:
			if key, ok := k.lookUp(name); ok {
				return tie{key, probe.Matched}, true
			}
			// With a slash, it is more likely another route below ours.
			settled = settled || !strings.Contains(name, "/")
		case k.onlyOne():
			return tie{0, probe.Matched}, true
		}
	}
	return unmatched, settled
}

// A slot is where a part stands in a statement.
type slot struct{ verb, name string }

// varyingParts finds the slots of statements that took more than one value.
func varyingParts(subjects []Subject) map[slot]bool {
	first, varies := map[slot]string{}, map[slot]bool{}
	for _, s := range subjects {
		if s.Path != "" {
			continue
		}
		for _, p := range s.Params {
			at := slot{s.Verb, p.Name}
			if value, seen := first[at]; !seen {
				first[at] = p.Value
			} else if value != p.Value {
				varies[at] = true
			}
		}
	}
	return varies
}

// tieByValue passes over a statement's constants where it has other values: the
// 1 of LIMIT 1 is not key 1.
func (k Keys) tieByValue(s Subject, varies map[slot]bool) tie {
	constant := func(p Param) bool { return !varies[slot{s.Verb, p.Name}] }
	if changing := slices.DeleteFunc(slices.Clone(s.Params), constant); len(changing) > 0 && !k.onlyOne() {
		s.Params = changing
	}
	found := unmatched
	if k.HasKey {
		for part := range s.parts() {
			key, ok := k.lookUp(part.Value)
			if !ok {
				continue
			}
			if found != unmatched && found.key != key {
				return unmatched
			}
			found = tie{key, probe.Matched}
		}
	}
	if found == unmatched && k.onlyOne() {
		return tie{0, probe.Assumed}
	}
	return found
}
