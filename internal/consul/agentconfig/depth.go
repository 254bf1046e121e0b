package agentconfig

import (
	"bytes"

	"github.com/hashicorp/hcl/hcl/scanner"
	"github.com/hashicorp/hcl/hcl/token"
)

// maxDepth keeps the HCL parsers, which recurse, from exhausting the stack.
const maxDepth = 100

// tooDeepAt returns the line at which the nesting passes maxDepth, or 0.
func (d document) tooDeepAt() int {
	openings := bytes.Count(d.data, []byte("{")) + bytes.Count(d.data, []byte("["))
	switch {
	case openings <= maxDepth:
		return 0
	case d.looksLikeJSON():
		return d.jsonTooDeepAt()
	}
	return d.hclTooDeepAt()
}

func (d document) hclTooDeepAt() int {
	tokens := scanner.New(d.data)
	tokens.Error = func(token.Pos, string) {} // the parser reports syntax errors later
	depth := 0
	for {
		next := tokens.Scan()
		switch next.Type {
		case token.EOF:
			return 0
		case token.RBRACE, token.RBRACK:
			depth--
		case token.LBRACE, token.LBRACK:
			depth++
			if depth > maxDepth {
				return next.Pos.Line
			}
		}
	}
}

func (d document) jsonTooDeepAt() int {
	depth := 0
	for offset, c := range d.outsideStrings {
		switch c {
		case '}', ']':
			depth--
		case '{', '[':
			depth++
			if depth > maxDepth {
				return d.lineAt(offset)
			}
		}
	}
	return 0
}

// looksLikeJSON is also true for JSON in a .hcl file, which Consul accepts.
func (d document) looksLikeJSON() bool {
	return d.format != "hcl" || bytes.HasPrefix(bytes.TrimSpace(d.data), []byte("{"))
}

// outsideStrings yields the bytes of a JSON text that no string holds.
func (d document) outsideStrings(yield func(offset int, c byte) bool) {
	inString := false
	for i := 0; i < len(d.data); i++ {
		c := d.data[i]
		switch {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++ // the escaped byte may be a quote
		case !inString:
			if !yield(i, c) {
				return
			}
		}
	}
}
