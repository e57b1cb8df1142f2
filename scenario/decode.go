package scenario

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/stampede/stampede/internal/suggest"
)

// A decoder lays a YAML tree over a scenario, and notes where each value stood.
type decoder struct {
	file  string // empty for an override
	given places
}

// An entry is one `name: value` of a mapping.
type entry struct {
	name  string
	at    place
	value *yaml.Node
}

func (d decoder) place(node *yaml.Node) place {
	if d.file == "" {
		return place{}
	}
	return place{d.file, node.Line}
}

func (d decoder) decode(node *yaml.Node, into reflect.Value, path string) error {
	node = resolve(node)
	switch into.Kind() {
	case reflect.Pointer:
		if into.IsNil() {
			into.Set(reflect.New(into.Type().Elem()))
		}
		return d.decode(node, into.Elem(), path)
	case reflect.Struct:
		return d.decodeStruct(node, into, path)
	case reflect.Slice:
		return d.decodeList(node, into, path)
	case reflect.Map:
		return d.decodeMap(node, into, path)
	}
	at := d.place(node)
	switch {
	case node.Kind == yaml.MappingNode && strings.HasPrefix(path, "strategies.") && strings.Contains(path, ".set."):
		return at.errorf("%s must be a single value; name each field by its path, as in cache.ttl: 3s", path)
	case node.Kind != yaml.ScalarNode && into.Kind() == reflect.String:
		return at.errorf("%s must be a single value; put text that starts with { or [ in quotes", path)
	case node.Kind != yaml.ScalarNode:
		return at.errorf("%s must be a single value, not a list or a mapping", path)
	case isNull(node) && into.Kind() == reflect.String:
		into.SetZero()
	case isNull(node):
		return at.errorf("%s has no value; give it one, or leave it out", path)
	default:
		if err := parseInto(into, node.Value); err != nil {
			return at.errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (d decoder) decodeStruct(node *yaml.Node, into reflect.Value, path string) error {
	var entries []entry
	short, isShort := into.Interface().(shorthand)
	var form string
	if forms, ok := short.(manyForms); ok {
		form = forms.shortFor(node)
	}
	switch {
	case form != "":
		entries = []entry{{form, d.place(node), node}}
	case isShort && isNull(node):
		return d.place(node).errorf("%s has no value; give it one, or leave it out", path)
	case isShort && node.Kind == yaml.ScalarNode:
		name, keepsRest := short.short()
		if !keepsRest {
			d.reset(into, path)
		}
		// Read alone first, so that a message names the path as it was typed.
		f, _ := fieldNamed(into, name)
		if err := d.decode(node, f.value, path); err != nil {
			return err
		}
		entries = []entry{{name, d.place(node), node}}
	case isShort:
		d.reset(into, path)
		fallthrough
	default:
		var err error
		if entries, err = d.entries(node, path); err != nil {
			return err
		}
	}
	changed := map[string]bool{}
	for _, e := range entries {
		name := strings.ToLower(e.name)
		changed[name] = true
		err := d.editField(into, path, e.name, e.at, func(value reflect.Value, path string) error {
			return d.decode(e.value, value, path)
		})
		if err != nil {
			return err
		}
	}
	d.settle(into, path, changed)
	return nil
}

// editField finds a struct's field by name, and lets change write it.
func (d decoder) editField(in reflect.Value, path, typed string, at place, change func(reflect.Value, string) error) error {
	name := strings.ToLower(typed)
	f, known := fieldNamed(in, name)
	if !known || name == "" {
		if others, ok := fieldNamed(in, ""); ok {
			return d.editEntry(others.value, path, name, at, change)
		}
		return unknownField(in, path, typed, at)
	}
	path = child(path, name)
	if err := change(f.value, path); err != nil {
		return err
	}
	d.given[path] = at
	switch f.tag.Get("case") {
	case "lower":
		f.value.SetString(strings.ToLower(strings.TrimSpace(f.value.String())))
	case "upper":
		f.value.SetString(strings.ToUpper(strings.TrimSpace(f.value.String())))
	}
	return nil
}

// editEntry lets change write the value of one name in a map.
func (d decoder) editEntry(in reflect.Value, path, name string, at place, change func(reflect.Value, string) error) error {
	value := reflect.New(in.Type().Elem()).Elem()
	if err := change(value, child(path, name)); err != nil {
		return err
	}
	if in.IsNil() {
		in.Set(reflect.MakeMap(in.Type()))
	}
	in.SetMapIndex(reflect.ValueOf(name), value)
	d.given[child(path, name)] = at
	return nil
}

func (d decoder) settle(v reflect.Value, path string, changed map[string]bool) {
	if s, ok := v.Addr().Interface().(settler); ok {
		s.settle(edit{v, path, changed, d.given})
	}
}

func (d decoder) reset(v reflect.Value, path string) {
	v.SetZero()
	if at, typed := d.given[path]; typed {
		d.given.forget(path)
		d.given[path] = at
	}
}

// decodeList takes a lone item as a list of one.
func (d decoder) decodeList(node *yaml.Node, into reflect.Value, path string) error {
	if isNull(node) {
		return nil
	}
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		if strings.HasSuffix(path, ".values") && strings.Contains(node.Value, ",") {
			return d.place(node).errorf("%s is a list, and needs its brackets, as in [a, b]", path)
		}
		items = []*yaml.Node{node}
	}
	if err := checkLength(path, len(items)); err != nil {
		return d.place(node).errorf("%w", err)
	}
	d.reset(into, path)
	into.Grow(len(items))
	into.SetLen(len(items))
	for i, inner := range items {
		// To YAML the word null is no value, but it may well be a key.
		if word := resolve(inner); isNull(word) && word.Value != "" && strings.HasSuffix(path, ".values") {
			inner = scalar(word.Value, inner.Line)
		}
		if isNull(resolve(inner)) {
			return d.place(inner).errorf("%s is empty; fill it in, or remove it", item(path, i))
		}
		if err := d.decode(inner, into.Index(i), item(path, i)); err != nil {
			return err
		}
		d.given[item(path, i)] = d.place(inner)
	}
	return nil
}

func (d decoder) decodeMap(node *yaml.Node, into reflect.Value, path string) error {
	entries, err := d.entries(node, path)
	if err != nil {
		return err
	}
	if err := checkLength(path, len(entries)); err != nil {
		return d.place(node).errorf("%w", err)
	}
	d.reset(into, path)
	for _, e := range entries {
		err := d.editEntry(into, path, e.name, e.at, func(value reflect.Value, path string) error {
			return d.decode(e.value, value, path)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// entries lists a mapping, with what it merges in by `<<`.
func (d decoder) entries(node *yaml.Node, path string) ([]entry, error) {
	if node = resolve(node); isNull(node) {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, d.place(node).errorf(`%s must hold fields, each written as "name: value"`, cmp.Or(path, "a scenario"))
	}
	var entries []entry
	var merges []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		at, name := d.place(pair[0]), strings.ToLower(key.Value)
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, at.errorf("a field's name%s must be plain text", in(path))
		case isNull(value) && name != "" && '0' <= name[0] && name[0] <= '9':
			return nil, at.errorf("a comma ends a value inside { }, which splits the number%s; write it without the comma, as in 10000 or 0.5", in(path))
		case strings.ContainsAny(name, ":="):
			// What follows the colon may be a secret.
			return nil, at.errorf(`field %q%s needs a colon and a space before its value`, name[:strings.IndexAny(name, ":=")], in(path))
		case seen[name]:
			return nil, at.errorf("field %q is given twice%s; keep one", key.Value, in(path))
		case key.ShortTag() == mergeTag && value.Kind == yaml.SequenceNode:
			merges = value.Content
		case key.ShortTag() == mergeTag:
			merges = []*yaml.Node{value}
		default:
			entries = append(entries, entry{key.Value, at, value})
		}
		seen[name] = true
	}
	for _, merge := range merges {
		merged, err := d.entries(merge, path)
		if err != nil {
			return nil, err
		}
		for _, e := range merged {
			if name := strings.ToLower(e.name); !seen[name] {
				entries, seen[name] = append(entries, e), true
			}
		}
	}
	return entries, nil
}

func unknownField(v reflect.Value, path, typed string, at place) error {
	// A field of a section, such as ttl, is easily written outside it.
	var homes, inLists []string
	for _, f := range fieldsOf(v) {
		inner, prefix := f.value.Type(), f.name
		if inner.Kind() == reflect.Slice {
			inner, prefix = inner.Elem(), item(f.name, 0)
		}
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if name := strings.ToLower(typed); inner.Kind() == reflect.Struct && name != "" {
			if _, ok := fieldNamed(reflect.Zero(inner), name); ok && prefix == f.name {
				homes = append(homes, child(path, child(prefix, name)))
			} else if ok {
				inLists = append(inLists, child(path, child(prefix, name)))
			}
		}
	}
	hint := suggest.Hint(typed, fieldNames(v))
	if homes = append(homes, inLists...); len(homes) > 0 {
		hint = "it belongs at " + strings.Join(homes, " or ")
	}
	return at.errorf("unknown field %.64q%s; %s", typed, in(path), hint)
}

func in(path string) string {
	if path == "" {
		return ""
	}
	return " in " + path
}
