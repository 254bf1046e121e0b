package yamltree

import (
	"bytes"

	"go.yaml.in/yaml/v3"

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

// TooLarge is the finding for more input than lint reads. Its text follows "the input".
func TooLarge(format string, args ...any) finding.Finding {
	return finding.Fail(finding.InputTooLarge, oneCluster, "the input "+format, args...)
}

func (f *file) tooDeep(line int) *Fault {
	return f.fault(line, finding.InputTooLarge, "Leave this file out: no deployment file needs that.",
		"values are nested more than %d deep", maxDepth)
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
