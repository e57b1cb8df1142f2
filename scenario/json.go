package scenario

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/stampede/stampede/internal/units"
)

// MarshalJSON writes the fields that apply, named and spelt as in a scenario
// file, so that the output loads as one and gives the same run. It writes the
// defaults too, and does not remove secrets.
func (s Scenario) MarshalJSON() ([]byte, error) {
	return json.Marshal(spell(reflect.ValueOf(s)))
}

// UnmarshalJSON reads a scenario over the defaults, as Parse does.
func (s *Scenario) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	read, err := parse("scenario", Default().Name, data)
	if err != nil {
		return err
	}
	*s = *read
	return nil
}

// spell gives the value that encoding/json should write for v.
func spell(v reflect.Value) any {
	if d, ok := v.Interface().(time.Duration); ok {
		return units.ExactDuration(d)
	}
	switch v.Kind() {
	case reflect.Pointer:
		return spell(v.Elem())
	case reflect.Struct:
		return spellStruct(v)
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = spell(v.Index(i))
		}
		return items
	}
	return v.Interface()
}

func spellStruct(v reflect.Value) object {
	var stray []string
	if kind, ok := v.Interface().(variant); ok {
		stray = strayFields(kind)
	}
	var members object
	for _, f := range fieldsOf(v) {
		switch kind := f.value.Kind(); {
		case f.name == "":
			others := f.value.Interface().(map[string]string)
			for _, name := range slices.Sorted(maps.Keys(others)) {
				members = append(members, member{name, others[name]})
			}
		case slices.Contains(stray, f.name):
		case strings.HasSuffix(f.tag.Get("yaml"), ",omitempty") && f.value.IsZero():
		case kind == reflect.Pointer && f.value.IsNil():
		case (kind == reflect.String || kind == reflect.Map) && f.value.Len() == 0:
		default:
			members = append(members, member{f.name, spell(f.value)})
		}
	}
	return members
}

// An object keeps its members in order, which a map would not.
type object []member

type member struct {
	name  string
	value any
}

func (o object) MarshalJSON() ([]byte, error) {
	pairs := make([][]byte, len(o))
	for i, m := range o {
		pair, err := json.Marshal(map[string]any{m.name: m.value})
		if err != nil {
			return nil, err
		}
		pairs[i] = pair[1 : len(pair)-1]
	}
	return slices.Concat([]byte("{"), bytes.Join(pairs, []byte(",")), []byte("}")), nil
}
