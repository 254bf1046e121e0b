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
