package yamltree

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// The limits of one file. docs/lint.md states them.
const (
	MaxSize  = 32 << 20
	maxDepth = 100
	// maxItems bounds memory: a parsed value is a hundred times the size of its text.
	maxItems = 1_000_000
	// MaxValues bounds the memory of all files together. CountValues gives a file's share.
	MaxValues = 4_000_000
	// maxAliased is the number of values that aliases may add.
	maxAliased = 1_000_000
)

const oneCluster = "Lint one cluster's files at a time."

// Fault is why a file cannot be read. It quotes nothing of the file.
type Fault struct{ finding.Finding }

type file struct {
	name  string
	lines []string
}

func (f *file) fault(line int, code finding.Code, hint, format string, args ...any) *Fault {
	at := workload.Place{File: f.name, Line: line}
	return &Fault{Finding: at.Mark(finding.Fail(code, hint, format, args...))}
}

// Parse returns the documents of a file that are not empty.
func Parse(name string, data []byte) ([]Node, *Fault) {
	f := &file{name: name}
	if bytes.Count(data, []byte("\n"))+bytes.Count(data, []byte(",")) > maxItems {
		return nil, f.fault(1, finding.InputTooLarge, oneCluster, "the file has more than %d lines and commas", maxItems)
	}

	data = withYAMLEscapes(data)
	f.lines = strings.Split(string(data), "\n")
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	limits := limitChecker{file: f, anchors: map[*yaml.Node]treeSize{}}
	var documents []Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err != nil {
			return nil, f.explain(err, len(data))
		}
		for _, root := range document.Content {
			if _, fault := limits.measure(root, 0); fault != nil {
				return nil, fault
			}
			if node := f.wrap(root); node.Exists() {
				documents = append(documents, node)
			}
		}
	}
}

// CountValues returns how many values a text can hold at most, without parsing it.
func CountValues(data []byte) int {
	count := bytes.Count(data, []byte("\n")) / 8 // each line is kept too, and costs about an eighth of a value
	for i, c := range data {
		switch c {
		case ':', ',', '?':
			count += 2
		case '[', '{':
			count++
		case '-':
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				count++
			}
		}
	}
	return count
}

// jsonEscape matches a surrogate pair, or else any backslash and the character after it.
var jsonEscape = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|\\.`)

// withYAMLEscapes respells JSON's \/ and surrogate pairs, which the YAML parser refuses.
func withYAMLEscapes(data []byte) []byte {
	if !json.Valid(bytes.TrimPrefix(data, []byte("\ufeff"))) {
		return data
	}
	return jsonEscape.ReplaceAllFunc(data, func(escape []byte) []byte {
		isValidInYAML := len(escape) == 2 && escape[1] != '/'
		if isValidInYAML {
			return escape
		}
		quoted := slices.Concat([]byte(`"`), escape, []byte(`"`))
		var text string
		if err := json.Unmarshal(quoted, &text); err != nil {
			return escape
		}
		return []byte(text)
	})
}

// explain turns the parser's error for a file of size bytes into a Fault.
func (f *file) explain(err error, size int) *Fault {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 1
	if where, rest, found := strings.Cut(text, ": "); found && strings.HasPrefix(where, "line ") {
		line, _ = strconv.Atoi(strings.TrimPrefix(where, "line "))
		text = rest
	}

	if strings.Contains(text, "exceeded max depth") {
		return f.tooDeep(line)
	}
	if i := slices.IndexFunc(f.lines, isTemplateLine); i >= 0 {
		return f.unrendered(i + 1)
	}

	// The parser quotes the alias, which may really be a password that starts with a star.
	if strings.HasPrefix(text, "unknown anchor") {
		text = "an alias has no anchor before it"
	}
	if size <= maxSearched {
		line = f.firstLineWith(err)
	}
	return f.fault(line, finding.InputInvalid,
		"Check the indentation, quotes and brackets here and just above, and that the file is UTF-8.",
		"this is not valid YAML or JSON: %s", text)
}

// maxSearched is the size up to which a file is parsed again to find a line.
const maxSearched = 1 << 20

// firstLineWith returns how many lines it takes to get err. The parser itself
// names the start of the enclosing block, or no line at all.
func (f *file) firstLineWith(err error) int {
	return 1 + sort.Search(len(f.lines)-1, func(last int) bool {
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(f.lines[:last+1], "\n") + "\n"))
		for {
			if got := decoder.Decode(&yaml.Node{}); got != nil {
				return got.Error() == err.Error()
			}
		}
	})
}

func isTemplateLine(row string) bool {
	return strings.HasPrefix(strings.TrimSpace(row), "{{-") || HasHelmAction(row)
}

// HasHelmAction reports whether text holds a template action that is Helm's,
// and not one of the address templates that Consul expands itself.
func HasHelmAction(text string) bool {
	_, action, found := strings.Cut(text, "{{")
	if !found {
		return false
	}
	for _, mark := range []string{".Values", ".Release", ".Chart", ".Capabilities"} {
		if strings.Contains(action, mark) {
			return true
		}
	}
	action = strings.TrimLeft(action, "- ")
	return strings.HasPrefix(action, `include "`) || strings.HasPrefix(action, `template "`)
}

// Unrendered is the finding for a template that was given in place of its output.
func Unrendered() finding.Finding {
	return finding.Fail(finding.UnrenderedTemplate, "Render it first: helm template RELEASE CHART | consul-init lint -",
		"this is a template that was not rendered")
}

func (f *file) unrendered(line int) *Fault {
	at := workload.Place{File: f.name, Line: line}
	return &Fault{Finding: at.Mark(Unrendered())}
}

func (f *file) tooDeep(line int) *Fault {
	return f.fault(line, finding.InputTooLarge, "Leave this file out: no deployment file needs that.",
		"values are nested more than %d deep", maxDepth)
}

// TooLarge is the finding for more input than lint reads. Its text follows "the input".
func TooLarge(format string, args ...any) finding.Finding {
	return finding.Fail(finding.InputTooLarge, oneCluster, "the input "+format, args...)
}

// treeSize is the size of a tree with its aliases written out.
type treeSize struct{ values, depth int }

// limitChecker holds the documents of one file to the limits on depth and on aliases.
type limitChecker struct {
	*file
	anchors map[*yaml.Node]treeSize
	aliased int
}

func (m *limitChecker) measure(node *yaml.Node, depth int) (treeSize, *Fault) {
	size := treeSize{values: 1 + len(node.Value)/1024}
	switch {
	case node.Kind == yaml.AliasNode:
		var finished bool
		size, finished = m.anchors[node.Alias]
		if !finished {
			return size, m.fault(node.Line, finding.InputInvalid, "Move it out of the value that it names.",
				"an alias refers to itself")
		}
		m.aliased += size.values
		if m.aliased > maxAliased {
			return size, m.fault(node.Line, finding.InputTooLarge, "Use fewer aliases inside anchored values.",
				"aliases expand to more than %d values", maxAliased)
		}
	case isBareAction(node):
		return size, m.unrendered(node.Line)
	}
	if depth+size.depth > maxDepth {
		return size, m.tooDeep(node.Line)
	}

	for _, child := range node.Content {
		inner, fault := m.measure(child, depth+1)
		if fault != nil {
			return size, fault
		}
		size.values += inner.values
		size.depth = max(size.depth, inner.depth+1)
	}
	if node.Anchor != "" {
		m.anchors[node] = size
	}
	return size, nil
}

// isBareAction recognises {{ x }}, which YAML takes for a map whose key is a map.
func isBareAction(node *yaml.Node) bool {
	isFlowMap := node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle
	return isFlowMap && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}
