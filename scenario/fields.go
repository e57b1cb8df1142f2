package scenario

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// The reader, Set and the JSON writer all walk the structs by their yaml tags,
// so a new field needs no code in them. A struct whose fields depend on one
// another says how through the interfaces below.

// A shorthand is a struct that may be written as one value, as in `keys: 100`.
type shorthand interface {
	// short names the field that takes the value, and says whether an override
	// in that form leaves the other fields as they were.
	short() (field string, keepsRest bool)
}

// A manyForms is a shorthand whose field depends on the value.
type manyForms interface {
	// shortFor names that field, or is empty for the one that short names.
	shortFor(*yaml.Node) string
}

// A variant is a struct in which only some fields apply at a time.
type variant interface {
	// applies lists them, or gives nil if the struct's kind is unknown.
	applies() []string
}

// A settler fills in the defaults that depend on other fields, after each edit.
type settler interface{ settle(edit) }

// An edit is a change to some fields of one struct.
type edit struct {
	value   reflect.Value
	path    string
	changed map[string]bool
	given   places
}

// typed reports whether this edit or an earlier one gave the field.
func (e edit) typed(name string) bool { return e.given.has(child(e.path, name)) }

// displace clears fields that the edit has made pointless. One that the edit
// itself or another override gave stays, so that Validate reports the clash.
func (e edit) displace(names ...string) {
	for _, name := range names {
		if path := child(e.path, name); !e.changed[name] && !e.given.overridden(path) {
			f, _ := fieldNamed(e.value, name)
			f.value.SetZero()
			e.given.forget(path)
		}
	}
}

type field struct {
	name  string // empty for the map that takes all other names
	value reflect.Value
	tag   reflect.StructTag
}

func fieldsOf(v reflect.Value) []field {
	if v.Kind() != reflect.Struct {
		return nil
	}
	var fields []field
	for i := range v.NumField() {
		tag := v.Type().Field(i).Tag
		if spelling, ok := tag.Lookup("yaml"); ok {
			name, _, _ := strings.Cut(spelling, ",")
			fields = append(fields, field{name, v.Field(i), tag})
		}
	}
	return fields
}

func fieldNamed(v reflect.Value, name string) (field, bool) {
	for _, f := range fieldsOf(v) {
		if f.name == name {
			return f, true
		}
	}
	return field{}, false
}

func fieldNames(v reflect.Value) []string {
	var names []string
	for _, f := range fieldsOf(v) {
		names = append(names, f.name)
	}
	return names
}

// strayFields lists the fields of a variant that do not apply to it.
func strayFields(v variant) []string {
	applies := v.applies()
	if applies == nil {
		return nil
	}
	return slices.DeleteFunc(fieldNames(reflect.Indirect(reflect.ValueOf(v))), func(name string) bool {
		return slices.Contains(applies, name)
	})
}
