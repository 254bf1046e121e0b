package agentconfig

import (
	"errors"
	"maps"
	"slices"
	"strings"
)

// tree is what both decoders produce. Its shape is the user's, so it has no
// static type.
type tree = map[string]any

var errNotBlock = errors.New("one block in braces, given once in the file")

// lookUp follows a dotted key in any letter case. It also returns the part of
// the key that it reached.
func lookUp(root tree, key string) (node any, reached string, err error) {
	node = root
	for name := range strings.SplitSeq(key, ".") {
		block, ok := asBlock(node)
		if !ok {
			return nil, reached, errNotBlock
		}
		reached = strings.TrimPrefix(reached+"."+name, ".")
		if node, ok = block[name]; ok {
			continue
		}
		for spelling, child := range block {
			if strings.EqualFold(spelling, name) {
				node = child
			}
		}
		if node == nil {
			break
		}
	}
	return node, reached, nil
}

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
			eachText(strings.TrimPrefix(key+"."+strings.ToLower(name), "."), node[name], visit)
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

// hasKey looks through lists too. A key may hold a dot of its own.
func hasKey(node any, key string) bool {
	if list, is := node.([]any); is {
		return slices.ContainsFunc(list, func(item any) bool { return hasKey(item, key) })
	}
	if list, is := node.([]tree); is {
		return slices.ContainsFunc(list, func(item tree) bool { return hasKey(item, key) })
	}
	children, _ := asBlock(node)
	for name, child := range children {
		if rest, below := strings.CutPrefix(key, strings.ToLower(name)); below && (rest == "" || rest[0] == '.' && hasKey(child, rest[1:])) {
			return true
		}
	}
	return false
}
