package agentconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl"
)

// document is one config file or -hcl fragment.
type document struct {
	source, format string
	data           []byte
}

// parse returns a nil tree for an empty text, and beside a problem.
func (d document) parse() (tree, []Problem) {
	if len(d.data) == 0 {
		return nil, nil
	}
	if line := d.tooDeepAt(); line > 0 {
		return nil, []Problem{d.problem(line, fmt.Sprintf("it nests deeper than the limit of %d", maxDepth), pastLimit)}
	}
	root, err := d.decode()
	if err != nil {
		return nil, []Problem{d.syntaxProblem(err)}
	}
	return root, nil
}

func (d document) apply(bindings []binding) (tree, []Problem) {
	root, problems := d.parse()
	if root == nil {
		return nil, problems
	}
	for _, b := range bindings {
		node, key, err := lookUp(root, b.key)
		if err == nil && node != nil {
			err = b.setting.fromTree(node, d.source)
		}
		if err == nil {
			continue
		}
		p := d.problem(d.lineOfKey(key), key+" has the wrong type", fmt.Sprintf("It must be %v.", err))
		if !slices.Contains(problems, p) {
			problems = append(problems, p)
		}
	}
	return root, problems
}

// decode makes the same calls as Consul, so that it accepts the same texts.
func (d document) decode() (root tree, err error) {
	if d.format != "hcl" {
		err = json.Unmarshal(d.data, &root)
		return root, err
	}
	defer func() {
		if recover() != nil {
			err = errors.New("the HCL parser gave up")
		}
	}()
	err = hcl.Unmarshal(d.data, &root)
	return root, err
}

func (d document) problem(line int, cause, fix string) Problem {
	if line > 0 {
		cause = fmt.Sprintf("line %d: %s", line, cause)
	}
	return Problem{Cause: cause, Fix: fix, Source: d.source}
}

func (d document) lineAt(offset int) int {
	return 1 + bytes.Count(d.data[:max(0, min(offset, len(d.data)))], []byte("\n"))
}

// lineOfKey returns 0 unless the key's name stands only once in the text: the
// decoders keep no positions.
func (d document) lineOfKey(key string) int {
	name, text := []byte(key[strings.LastIndex(key, ".")+1:]), bytes.ToLower(d.data)
	before, after, found := bytes.Cut(text, name)
	if !found || bytes.Contains(after, name) {
		return 0
	}
	return 1 + bytes.Count(before, []byte("\n"))
}
