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

// parse decodes the document. The tree is nil if the text is empty, or has a problem.
func (d document) parse() (tree, []Problem) {
	if len(d.data) == 0 {
		return nil, nil
	}
	if line := d.tooDeepAt(); line > 0 {
		return nil, []Problem{d.problem(line, fmt.Sprintf("it nests deeper than the limit of %d", maxDepth), pastLimitFix)}
	}
	root, err := d.decode()
	if err != nil {
		return nil, []Problem{d.syntaxProblem(err)}
	}
	return root, nil
}

// apply sets each bound setting that the document holds, and returns the document's tree.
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
		// A block of the wrong type fails every key below it, and is reported once.
		problem := d.problem(d.lineOfKey(key), key+" has the wrong type", fmt.Sprintf("It must be %v.", err))
		if !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return root, problems
}

// hclFragment returns the document that an -hcl flag holds.
func hclFragment(flag Flag) document {
	return document{source: "-hcl", format: "hcl", data: []byte(flag.Value)}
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
	offset = max(0, min(offset, len(d.data)))
	return 1 + bytes.Count(d.data[:offset], []byte("\n"))
}

// lineOfKey returns 0 unless the key's name stands only once in the text: the
// decoders keep no positions.
func (d document) lineOfKey(key string) int {
	name := []byte(key[strings.LastIndex(key, ".")+1:])
	before, after, found := bytes.Cut(bytes.ToLower(d.data), name)
	if !found || bytes.Contains(after, name) {
		return 0
	}
	return 1 + bytes.Count(before, []byte("\n"))
}
