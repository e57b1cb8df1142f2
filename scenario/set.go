package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/stampede/stampede/internal/suggest"
)

// Set overrides the field at a dotted path, such as cache.ttl or traffic.0.size.
// The value is spelt as in a file, and may be a YAML {mapping} or [list], but
// text is taken as it stands. An item of a list goes by its index or its name,
// and the index after the last adds one. On an error s is unchanged.
func (s *Scenario) Set(path, value string) error {
	edited := s.Clone()
	if err := edited.setInPlace(path, value); err != nil {
		return err
	}
	if err := edited.anchorFiles(".", s.files()); err != nil {
		return err
	}
	*s = *edited
	return nil
}

// setInPlace is Set for a copy that is dropped on an error. It anchors no files.
func (s *Scenario) setInPlace(path, value string) error {
	if s.given == nil {
		s.given = places{}
	}
	o := override{decoder{given: s.given}, s, value}
	return o.apply(reflect.ValueOf(s).Elem(), "", strings.Split(strings.TrimSpace(path), "."))
}

type override struct {
	decoder
	scenario *Scenario
	text     string
}

// apply follows the remaining steps from v, which stands at path.
func (o override) apply(v reflect.Value, path string, steps []string) error {
	if len(steps) == 0 {
		return o.write(v, path)
	}
	deeper := func(inner reflect.Value, path string) error { return o.apply(inner, path, steps[1:]) }
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			o.inherit(v, path)
		}
		return o.apply(v.Elem(), path, steps)
	case reflect.Struct:
		if err := o.editField(v, path, steps[0], place{}, deeper); err != nil {
			return err
		}
		o.settle(v, path, map[string]bool{strings.ToLower(steps[0]): true})
		return nil
	case reflect.Slice:
		index, err := findItem(v, path, steps[0])
		if err != nil {
			return err
		}
		if index == v.Len() {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		}
		if path = item(path, index); len(steps) == 1 {
			o.reset(v.Index(index), path)
		}
		if len(steps) == 1 || !o.given.has(path) {
			o.given[path] = place{}
		}
		return deeper(v.Index(index), path)
	case reflect.Map:
		name := strings.Join(steps, ".")
		for _, other := range v.MapKeys() {
			if strings.EqualFold(other.String(), name) {
				v.SetMapIndex(other, reflect.Value{})
			}
		}
		return o.editEntry(v, path, name, place{}, o.write)
	}
	return fmt.Errorf("%s is a single value, with no field %q in it", path, steps[0])
}

// inherit starts a stream's own keys as a copy of the scenario's, which were in
// force until now. Its request needs no copy, being laid over the scenario's.
func (o override) inherit(v reflect.Value, path string) {
	v.Set(reflect.New(v.Type().Elem()))
	if keys, ok := v.Interface().(*Keys); ok {
		*keys = o.scenario.Keys.clone()
		for _, name := range fieldNames(v.Elem()) {
			if at, typed := o.given[child("keys", name)]; typed {
				o.given[child(path, name)] = place{cmp.Or(at.file, "scenario"), at.line}
			}
		}
	}
}

func (o override) write(v reflect.Value, path string) error {
	node := scalar(o.text, 0)
	if text := strings.TrimSpace(o.text); v.Kind() != reflect.String && strings.IndexAny(text, "{[") == 0 {
		var err error
		if node, err = readDocument("", []byte(text)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return o.decode(node, v, path)
}

// findItem gives the index that a step names, which may be the list's length.
func findItem(list reflect.Value, path, step string) (int, error) {
	if index, err := strconv.Atoi(step); err == nil {
		if index < 0 || index > list.Len() {
			return 0, fmt.Errorf("%s has no item %d; items count from 0, and %s adds one", path, index, item(path, list.Len()))
		}
		return index, nil
	}
	var names []string
	for i := range list.Len() {
		if name, ok := fieldNamed(list.Index(i), "name"); ok && name.value.String() != "" {
			if strings.EqualFold(name.value.String(), step) {
				return i, nil
			}
			names = append(names, name.value.String())
		}
	}
	if slices.Contains(fieldNames(reflect.Zero(list.Type().Elem())), strings.ToLower(step)) {
		return 0, fmt.Errorf("%s is a list; say which item, as in %s", path, child(item(path, 0), step))
	}
	if nearest, ok := suggest.Nearest(step, names); ok {
		return 0, fmt.Errorf("%s has no item named %q; did you mean %q?", path, step, nearest)
	}
	return 0, fmt.Errorf("%s has no item named %q; give its name, or its index from 0", path, step)
}
