package agentconfig

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// tree is a decoded JSON or HCL document. Its shape is the user's, so its values have no static type.
type tree = map[string]any

var errNotBlock = errors.New("one block in braces, given once in the file")

// lookUp follows a dotted key in any letter case. The node is nil if the key is
// not set. It also returns the part of the key that it reached.
func lookUp(root tree, key string) (node any, reached string, err error) {
	node = root
	for name := range strings.SplitSeq(key, ".") {
		block, ok := asBlock(node)
		if !ok {
			return nil, reached, errNotBlock
		}
		reached = joinKey(reached, name)

		var found bool
		node, found = childOf(block, name)
		if !found {
			break
		}
	}
	return node, reached, nil
}

// childOf prefers the exact name, and otherwise takes it in any letter case.
func childOf(block tree, name string) (child any, found bool) {
	if exact, ok := block[name]; ok {
		return exact, true
	}
	for spelling, value := range block {
		if strings.EqualFold(spelling, name) {
			child = value
		}
	}
	return child, child != nil
}

// joinKey returns the dotted key of name within parent, which is empty at the top level.
func joinKey(parent, name string) string { return strings.TrimPrefix(parent+"."+name, ".") }

// asBlock unwraps the list of one that HCL makes of a block.
func asBlock(node any) (tree, bool) {
	switch node := node.(type) {
	case nil:
		return nil, true
	case tree:
		return node, true
	case []tree:
		if len(node) == 1 {
			return node[0], true
		}
		return nil, len(node) == 0
	case []any:
		if len(node) == 1 {
			return asBlock(node[0])
		}
		return nil, len(node) == 0
	}
	return nil, false
}

// eachText visits the strings below node in a fixed order, each with its dotted key.
func eachText(key string, node any, visit func(key, text string)) {
	switch node := node.(type) {
	case string:
		visit(key, node)
	case tree:
		for _, name := range slices.Sorted(maps.Keys(node)) {
			eachText(joinKey(key, strings.ToLower(name)), node[name], visit)
		}
	case []tree:
		for _, child := range node {
			eachText(key, child, visit)
		}
	case []any:
		for _, child := range node {
			eachText(key, child, visit)
		}
	}
}

// hasKey reports whether a dotted key is below node, also inside lists. It matches
// by prefix and does not split the key, since a name such as disable_compat_1.9 holds a dot.
func hasKey(node any, key string) bool {
	switch list := node.(type) {
	case []any:
		return slices.ContainsFunc(list, func(item any) bool { return hasKey(item, key) })
	case []tree:
		return slices.ContainsFunc(list, func(item tree) bool { return hasKey(item, key) })
	}

	children, _ := asBlock(node)
	for name, child := range children {
		name = strings.ToLower(name)
		if name == key {
			return true
		}
		if rest, ok := strings.CutPrefix(key, name+"."); ok && hasKey(child, rest) {
			return true
		}
	}
	return false
}
