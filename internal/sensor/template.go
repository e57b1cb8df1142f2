package sensor

import (
	"net/url"
	"slices"
	"strings"
)

const placeholder = "{key}"

// A template is a path and query as sent, unescaped, with {key} left in.
type template struct {
	path   string
	query  []Param
	hasKey bool
}

func parseTemplate(text string) template {
	path, query, _ := strings.Cut(text, "?")
	if path == "" {
		path = "/"
	}
	return template{unescaped(path, url.PathUnescape), formParams(query, true), strings.Contains(text, placeholder)}
}

// keyIn finds the name that renders the template as the subject. The subject
// may have further parameters, which a cache added.
func (t template) keyIn(s Subject) (name string, fits bool) {
	if !t.hasKey || strings.Contains(t.path, placeholder) {
		name = solve(t.path, s.Path)
		return name, t.renders(name, s)
	}
	for _, ours := range t.query {
		for _, theirs := range s.Params {
			if name = solve(ours.Name+"="+ours.Value, theirs.Name+"="+theirs.Value); name != "" && t.renders(name, s) {
				return name, true
			}
		}
	}
	return "", false
}

// solve gives the only name that could render pattern as text, judging by
// their lengths, or "" if there is none.
func solve(pattern, text string) string {
	places := strings.Count(pattern, placeholder)
	spare := len(text) - (len(pattern) - places*len(placeholder))
	if places == 0 || spare <= 0 {
		return ""
	}
	return text[strings.Index(pattern, placeholder):][:spare/places]
}

func (t template) renders(name string, s Subject) bool {
	render := func(pattern string) string { return boundedText(strings.ReplaceAll(pattern, placeholder, name)) }
	if render(t.path) != s.Path {
		return false
	}
	for _, p := range t.query {
		if !slices.Contains(s.Params, Param{render(p.Name), render(p.Value), true}) {
			return false
		}
	}
	return true
}
