package yamltree

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// Node is a value in a file. The zero Node stands for one that is absent, and
// every method works on it. Aliases and merge keys are followed.
type Node struct {
	file *file
	node *yaml.Node
	// keyLine is the line of the key that names it, if any.
	keyLine int
}

func (f *file) wrap(node *yaml.Node) Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Node{file: f, node: node}
}

func (n Node) is(kind yaml.Kind) bool { return n.node != nil && n.node.Kind == kind }

// Exists reports whether the value is there, and is not null.
func (n Node) Exists() bool { return n.node != nil && n.node.Tag != "!!null" }

// IsMap reports whether the value has keys.
func (n Node) IsMap() bool { return n.is(yaml.MappingNode) }

// IsList reports whether the value has items.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// Tag returns the value's YAML tag, such as "!!str" or Compose's "!reset".
func (n Node) Tag() string {
	if n.node == nil {
		return ""
	}
	return n.node.Tag
}

// At returns the place of the value's key, or else its own.
func (n Node) At() workload.Place {
	switch {
	case n.node == nil:
		return workload.Place{}
	case n.keyLine > 0:
		return workload.Place{File: n.file.name, Line: n.keyLine}
	}
	return workload.Place{File: n.file.name, Line: n.node.Line}
}

// Get follows a path of keys.
func (n Node) Get(path ...string) Node {
	for _, want := range path {
		var found Node
		n.walk(func(key string, value Node) {
			if key == want {
				found = value
			}
		})
		n = found
	}
	return n
}

// walk visits a map's entries so that, of two with one key, the later one counts.
func (n Node) walk(visit func(string, Node)) {
	if !n.IsMap() {
		return
	}
	for pair := range slices.Chunk(n.node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			merged := n.file.wrap(pair[1])
			merged.walk(visit)
			for _, item := range slices.Backward(merged.Items()) {
				item.walk(visit)
			}
		}
	}
	for pair := range slices.Chunk(n.node.Content, 2) {
		if pair[0].Tag != "!!merge" {
			value := n.file.wrap(pair[1])
			value.keyLine = pair[0].Line
			visit(n.file.wrap(pair[0]).node.Value, value)
		}
	}
}

// Entries yields a map's keys and values in order, each key once.
func (n Node) Entries() iter.Seq2[string, Node] {
	var keys []string
	values := map[string]Node{}
	n.walk(func(key string, value Node) {
		if _, seen := values[key]; !seen {
			keys = append(keys, key)
		}
		values[key] = value
	})
	return func(yield func(string, Node) bool) {
		for _, key := range keys {
			if !yield(key, values[key]) {
				return
			}
		}
	}
}

// Items returns a list's values.
func (n Node) Items() []Node {
	if !n.IsList() {
		return nil
	}
	items := make([]Node, len(n.node.Content))
	for i, item := range n.node.Content {
		items[i] = n.file.wrap(item)
	}
	return items
}

// String returns a scalar's text.
func (n Node) String() string {
	if !n.Exists() {
		return ""
	}
	return n.node.Value
}

// IsTrue reads a boolean as Kubernetes does, which takes YAML 1.1's words too.
func (n Node) IsTrue() bool {
	return slices.Contains([]string{"true", "yes", "on", "y"}, strings.ToLower(n.String()))
}

// Text returns a scalar with its place.
func (n Node) Text() workload.Text {
	if !n.Exists() {
		return workload.Text{At: n.At()}
	}
	text := workload.Text{Value: n.node.Value, At: workload.Place{File: n.file.name, Line: n.node.Line}}
	if n.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		text.At.Line++ // a block starts on the line after its | or >
	}
	text.Verbatim = n.node.Style&yaml.LiteralStyle != 0
	if !text.Verbatim && strings.ContainsAny(text.Value, " \n") {
		text.Rows = n.file.rows(text)
	}
	return text
}

// rows returns the lines that hold a scalar. The parser does not say where a scalar ends.
// Folding changes only white space, so the end is found by counting the other characters.
func (f *file) rows(text workload.Text) []string {
	countNonSpace := func(s string) int {
		return len(s) - strings.Count(s, " ") - strings.Count(s, "\n") - strings.Count(s, "\r")
	}
	first := text.At.Line - 1
	if first < 0 || first >= len(f.lines) || len(f.lines[first]) > workload.MaxValue {
		return nil
	}

	// The first line is not counted, as it may hold the key too.
	end := first + 1
	for left := countNonSpace(text.Value); left > 0 && end < len(f.lines) && len(f.lines[end]) <= workload.MaxValue; end++ {
		left -= max(countNonSpace(f.lines[end]), 1)
	}
	return f.lines[first:end]
}
