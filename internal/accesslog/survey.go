package accesslog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A survey holds the first values of every column or field, the unknown ones too.
// Names alone can mislead: a "time" may be a duration, and the paths under "page".
type survey struct {
	rows   int
	values map[string][][]byte
}

func surveyTable(s *source, h header) survey {
	v := survey{values: map[string][][]byte{}}
	for _, line := range s.sample {
		if cells, closed := splitCells(nil, line.text, h.separator); closed && line.number > h.number {
			v.rows++
			for i, cell := range cells[:min(len(cells), len(h.cells))] {
				v.add(string(h.cells[i]), cell)
			}
		}
	}
	return v
}

func surveyObjects(objects [][]byte) survey {
	v := survey{values: map[string][][]byte{}}
	for _, object := range objects {
		if v.addObject("", object) {
			v.rows++
		}
	}
	return v
}

func (v *survey) addObject(prefix string, object []byte) bool {
	var fields map[string]json.RawMessage
	if strings.Count(prefix, ".") > deepestField || json.Unmarshal(object, &fields) != nil {
		return false
	}
	for name, value := range fields {
		var text string
		switch {
		case value[0] == '{':
			v.addObject(prefix+name+".", value)
		case json.Unmarshal(value, &text) == nil:
			v.add(prefix+name, []byte(text))
		default:
			v.add(prefix+name, value)
		}
	}
	return true
}

func (v *survey) add(name string, value []byte) {
	const longestName = 64
	if len(name) <= longestName && logged(value) {
		v.values[name] = append(v.values[name], value)
	}
}

// find gives the first name that has a fitting value in over a share of the rows.
func (v *survey) find(share float64, fits func(name string, value []byte) bool) (string, bool) {
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		count := 0
		for _, value := range v.values[name] {
			if fits(name, value) {
				count++
			}
		}
		if float64(count) > share*float64(v.rows) {
			return name, true
		}
	}
	return "", false
}

// best gives the name from which a part is read.
func (v *survey) best(n names, p part) (best string, found meaning) {
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		if m := n.meaning(name); m.part == p && m.beats(found) {
			best, found = name, m
		}
	}
	return best, found
}

const mostRows = 0.5

// learn fits the reader to the values, and refuses a log that its names would misread.
func (rr *rowReader) learn(v survey, hasPaths bool) error {
	durations, _ := v.best(rr.names, durationPart)
	rr.inSeconds = slices.ContainsFunc(v.values[durations], showsSeconds)

	if !hasPaths || rr.names.key != "" {
		name, found := v.find(0, func(name string, value []byte) bool {
			_, _, quotes := quotedRequest(value)
			return quotes && (rr.names.key == "" || fold(name) == rr.names.key)
		})
		if found && fold(name) != "" {
			rr.names.key, rr.wrapsLines, hasPaths = fold(name), true, true
		}
	}
	err := v.checkTimes(rr.names)
	if err == nil && !hasPaths {
		err = v.checkPathless()
	}
	if err == nil {
		err = v.checkCounts(rr.names)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", rr.s.name, err)
	}
	return nil
}

func (v *survey) checkTimes(n names) error {
	name, m := v.best(n, timePart)
	if _, date := v.best(n, datePart); m.part == noPart || m.trait == chosen || date.part != noPart {
		return nil
	}
	times := timeReader{usual: '.'}
	if _, dateless := v.find(mostRows, func(other string, value []byte) bool {
		if other != name {
			return false
		}
		at, err := times.read(value, m.unit)
		return err == nil && at.offset
	}); !dateless {
		return nil
	}
	if other, found := v.find(mostRows, func(_ string, value []byte) bool {
		date, _, _, found := cutClock(value)
		return found && mayBeDate(date)
	}); found {
		return fmt.Errorf("%q has no dates, so it may be a duration, and %q has them; name the arrivals with --time-column", name, other)
	}
	if other, found := v.find(mostRows, func(_ string, value []byte) bool { return mayBeDate(value) }); found && bytes.ContainsRune(v.values[name][0], ':') {
		return fmt.Errorf("%q has times of day, and %q seems to have their dates; rename that to date", name, other)
	}
	return nil
}

func mayBeDate(text []byte) bool {
	if len(text) > 40 || !bytes.ContainsAny(text, "/-. ") {
		return false
	}
	_, err := new(timeReader).readDate(string(bytes.TrimPrefix(text, []byte("["))))
	return err == nil || isRefusal(err)
}

// checkPathless keeps a log from being one key while it has paths under another name.
func (v *survey) checkPathless() error {
	if name, found := v.find(mostRows, func(_ string, value []byte) bool {
		_, target, isLine := splitRequestLine(value)
		return value[0] == '/' || isURL(value) || isLine && bytes.HasPrefix(target, root)
	}); found {
		return fmt.Errorf("%q seems to hold the paths; say so with --key-column %[1]q, or remove it to take the log as one key", name)
	}
	if name, found := v.find(mostRows, func(_ string, value []byte) bool {
		return fitsJSON(value) && bytes.Contains(value, []byte(`"/`))
	}); found {
		return fmt.Errorf("%q holds the lines of a JSON log; take them out, as jq -r does, and give those alone", name)
	}
	return nil
}

// checkCounts refuses a dashboard's export, which has a row for each interval.
func (v *survey) checkCounts(n names) error {
	name, found := v.find(mostRows, func(name string, value []byte) bool {
		switch name = fold(name); name {
		case "count", "requests", "requestcount", "hits", "rps", "qps":
			whole, _, _, isNumber := splitNumber(value)
			return isNumber && whole > 1 && name != n.key && name != n.time
		}
		return false
	})
	if _, method := v.best(n, methodPart); found && method.part == noPart {
		return fmt.Errorf("%q seems to count requests, but a row is read as one; export a row for each request, or rename it if it counts something else", name)
	}
	return nil
}
