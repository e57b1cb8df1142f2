package accesslog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const deepestField = 8

var errNoTimeField = errors.New("it has no time field; name it with --time-column")

func fitsJSON(line []byte) bool {
	line = trimObject(line)
	return bytes.HasPrefix(line, []byte("{")) && bytes.HasSuffix(line, []byte("}"))
}

func trimObject(line []byte) []byte { return bytes.TrimSuffix(bytes.TrimSpace(line), []byte(",")) }

// An objectReader reads Caddy's objects, and others by the names of their fields.
type objectReader struct {
	*rowReader
	hasPaths bool
	fields   map[string]field // by path as it is written, which saves folding it
	path     []byte
}

type field struct {
	meaning
	parent bool // an object here may hold a field that is wanted
}

func newObjectReader(s *source) *objectReader {
	o := &objectReader{rowReader: newRowReader(s), fields: map[string]field{}}
	o.hasPaths = o.names.key != ""
	return o
}

func readJSONLines(s *source) error {
	o := newObjectReader(s)
	var objects [][]byte
	for _, line := range s.sample {
		objects = append(objects, trimObject(line.text))
	}
	if err := o.survey(objects, s.whole); err != nil {
		return err
	}
	return s.eachLine(func(line []byte, r *request) error {
		if line[0] == '#' {
			return errNotARow
		}
		return o.readObject(trimObject(line), r)
	})
}

// survey learns from the first objects whether the log has paths, so that a
// server's other messages are not taken for arrivals.
func (o *objectReader) survey(objects [][]byte, whole bool) error {
	hasTime, hasKey := false, false
	for _, object := range objects {
		var w row
		o.split(object, &w)
		hasTime, hasKey = hasTime || w[timePart].part != noPart, hasKey || w.hasPaths()
	}
	o.hasPaths = o.hasPaths || hasKey
	var names [][]byte
	for name := range o.fields {
		names = append(names, []byte(name))
	}
	slices.SortFunc(names, bytes.Compare)
	missing := func(flag, name string) error {
		return fmt.Errorf("%s has no field %.64q, which %s names; %s", o.s.name, name, flag, nearestHeading(name, names))
	}
	switch options := o.s.c.options; {
	case o.names.time != "" && !hasTime:
		return missing("--time-column", options.TimeColumn)
	case o.names.key != "" && !hasKey && whole:
		return missing("--key-column", options.KeyColumn)
	}
	if err := o.learn(surveyObjects(objects), o.hasPaths); err != nil {
		return err
	}
	if o.wrapsLines {
		o.hasPaths = true
		clear(o.fields)
	}
	return nil
}

func (o *objectReader) readObject(object []byte, r *request) error {
	var w row
	if !o.split(object, &w) {
		return errJSON
	}
	// Caddy logs a failed request twice, and its other messages beside them.
	logger := w[loggerPart].text
	switch hasPath := w.hasPaths(); {
	case bytes.HasPrefix(logger, []byte("http.")) && !bytes.HasPrefix(logger, []byte("http.log.access")):
		return ErrNoRequest
	case w[timePart].part == noPart && w[datePart].part == noPart:
		return errNoTimeField
	case o.hasPaths && !hasPath && !logged(w[methodPart].text) && (logger != nil || w[linePart].text != nil || isMessage(object)):
		return ErrNoRequest
	case !o.hasPaths && hasPath:
		return refuse("this line has a path, and the first %d have none; name its field with --key-column", len(o.s.sample))
	}
	if w[durationPart].trait == caddy && w[targetPart].trait == raw && w[timePart].rank == usualNames["ts"].rank {
		w[durationPart].trait = 0
	}
	return o.read(&w, o.hasPaths, r)
}

func isMessage(object []byte) bool {
	return bytes.Contains(object, []byte(`"msg"`)) || bytes.Contains(object, []byte(`"message"`))
}

func (o *objectReader) split(object []byte, w *row) bool {
	o.path = o.path[:0]
	rest, ok := o.walk(object, w, 0)
	return ok && len(rest) == 0
}

func (o *objectReader) walk(text []byte, w *row, depth int) (rest []byte, ok bool) {
	if text, ok = expect(text, '{'); !ok {
		return nil, false
	}
	if rest, ok = expect(text, '}'); ok {
		return rest, true
	}
	for parent := len(o.path); ; text = rest {
		var name, value []byte
		if name, text, ok = cutValue(text); !ok {
			return nil, false
		}
		if text, ok = expect(text, ':'); !ok || len(text) == 0 {
			return nil, false
		}
		o.path = append(o.path[:parent], name...)
		f, opening := o.field(), text[0]
		if opening == '{' && f.parent && depth < deepestField {
			o.path = append(o.path, '.')
			text, ok = o.walk(text, w, depth+1)
		} else if value, text, ok = cutValue(text); f.part != noPart && opening != '{' && opening != '[' && opening != 'n' {
			w.set(f.meaning, bytes.TrimSpace(unescapeJSON(value)))
		}
		if !ok {
			return nil, false
		}
		if rest, ok = expect(text, ','); !ok {
			return expect(text, '}')
		}
	}
}

func (o *objectReader) field() field {
	const mostRemembered, longest = 1000, 200
	f, known := o.fields[string(o.path)]
	if known || len(o.path) > longest {
		return f
	}
	name := fold(string(o.path))
	f = field{o.names.meaning(string(o.path)), slices.Contains([]string{"request", "req", "http", "httprequest", "url"}, name) ||
		strings.HasPrefix(o.names.time, name) || strings.HasPrefix(o.names.key, name)}
	if len(o.fields) < mostRemembered {
		o.fields[string(o.path)] = f
	}
	return f
}

// unescapeJSON falls back on the escapes that nginx writes without escape=json.
func unescapeJSON(text []byte) []byte {
	if !bytes.Contains(text, []byte(`\u`)) {
		return unescape(text)
	}
	var plain string
	if json.Unmarshal(slices.Concat([]byte(`"`), text, []byte(`"`)), &plain) != nil {
		return unescape(text)
	}
	return []byte(plain)
}
