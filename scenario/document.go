package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readDocument turns YAML or JSON into a tree that is safe to walk. The file is
// empty for the value of an override.
func readDocument(file string, data []byte) (*yaml.Node, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, place{file, 1}.errorf("not text: %w; save the file as UTF-8", err)
	}
	read := readYAML
	// YAML refuses some characters and escapes that JSON strings may hold.
	if json.Valid(data) {
		read = readJSON
	}
	root, err := read(file, data)
	if err != nil {
		return nil, err
	}
	budget := maxExpandedBytes + len(data)
	return root, measure(file, root, 0, &budget)
}

func readYAML(file string, data []byte) (*yaml.Node, error) {
	loader, err := yaml.NewLoader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag}
	for {
		var document yaml.Node
		err := loader.Load(&document)
		switch {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(file, data, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case !isNull(root):
			return nil, place{file, document.Line}.errorf("a second YAML document starts here; keep one scenario in a file")
		default:
			root = document.Content[0]
		}
	}
}

var (
	tabIndent    = regexp.MustCompile(`^ *\t`)
	noBreakSpace = regexp.MustCompile(`^[ -]*(\w+:)?\x{a0}`) // in the indent, or after a field's colon
)

func syntaxError(file string, data []byte, err error) error {
	fault, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return place{file, 1}.errorf("not valid YAML: %w", err)
	}
	at := place{file, max(fault.Mark.Line, 1)}
	if strings.Contains(fault.Message, "exceeded max depth") {
		return tooDeep(at)
	}
	lines := bytes.Split(data, []byte("\n"))
	if at.line <= len(lines) && tabIndent.Match(lines[at.line-1]) {
		return at.errorf("this line is indented with a tab; YAML needs spaces")
	}
	// The parser reads on past such a space, and fails on a later line.
	if i := slices.IndexFunc(lines[:min(at.line, len(lines))], noBreakSpace.Match); i >= 0 {
		return place{file, i + 1}.errorf("this line has a no-break space, as text copied from a web page may; type a plain space")
	}
	if at.line <= len(lines) && bytes.HasPrefix(lines[at.line-1], []byte("```")) {
		return at.errorf("this line is a Markdown fence, copied along with the scenario; remove both fences")
	}
	if bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(struct{}))); ok && strings.EqualFold(filepath.Ext(file), ".json") {
		at.line = 1 + bytes.Count(data[:max(bad.Offset-1, 0)], []byte("\n"))
		return at.errorf("not valid JSON: %w", bad)
	}
	if fault.Stage == yaml.ReaderStage {
		return at.errorf("not UTF-8 text: %s; save the file as UTF-8", fault.Message)
	}
	if began := fault.ContextMark.Line; file != "" && began > 0 && began != at.line {
		return at.errorf("not valid YAML: %s, %s that starts on line %d", fault.Message, fault.ContextMsg, began)
	}
	return at.errorf("not valid YAML: %s", fault.Message)
}

func readJSON(file string, data []byte) (*yaml.Node, error) {
	tokens := json.NewDecoder(bytes.NewReader(data))
	tokens.UseNumber()
	open := []*yaml.Node{{}} // the containers not yet closed, outermost first
	line, counted := 1, int64(0)
	for {
		token, err := tokens.Token()
		if errors.Is(err, io.EOF) {
			return open[0].Content[0], nil
		}
		if err != nil {
			return nil, place{file, line}.errorf("not valid JSON: %w", err)
		}
		line += bytes.Count(data[counted:tokens.InputOffset()], []byte("\n"))
		counted = tokens.InputOffset()

		node := &yaml.Node{Line: line}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind = yaml.MappingNode
		case json.Delim('['):
			node.Kind = yaml.SequenceNode
		case nil:
			node.Kind, node.Tag = yaml.ScalarNode, nullTag
		default:
			node = scalar(fmt.Sprint(token), line)
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
}

// measure refuses a tree that is too deep or, with its aliases written out, too
// large. An alias that holds itself is too deep.
func measure(file string, node *yaml.Node, depth int, budget *int) error {
	at := place{file, node.Line}
	node = resolve(node)
	*budget -= 1 + len(node.Value)
	switch {
	case depth > maxNesting:
		return tooDeep(at)
	case *budget < 0:
		return at.errorf("aliases add more than the limit of %d MB", maxExpandedBytes>>20)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		return at.errorf("a value that starts with ! is a YAML tag; put it in quotes")
	}
	for _, inner := range node.Content {
		if err := measure(file, inner, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

func tooDeep(at place) error {
	return at.errorf("nesting is deeper than the limit of %d levels", maxNesting)
}

const (
	nullTag  = "!!null"
	mergeTag = "!!merge"
)

func scalar(text string, line int) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == nullTag
}
