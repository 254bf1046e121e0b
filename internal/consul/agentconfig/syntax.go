package agentconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/hcl/parser"
)

// syntaxProblem explains a decoder's error in our own words. The decoders quote
// the text at fault, which may be a key or a token.
func (d document) syntaxProblem(err error) Problem {
	head := d.data[:min(len(d.data), 4)]
	hasUTF16Mark := bytes.HasPrefix(head, []byte{0xff, 0xfe}) || bytes.HasPrefix(head, []byte{0xfe, 0xff})
	hasZeroByte := bytes.IndexByte(head, 0) >= 0
	switch {
	case bytes.HasPrefix(head, []byte("\ufeff")):
		return d.problem(1, "it starts with a byte order mark (BOM)", "Save it as UTF-8 without a BOM.")
	case hasUTF16Mark || hasZeroByte:
		return d.problem(1, "it is UTF-16 or UTF-32", "Save it as UTF-8 without a BOM.")
	case d.looksLikeJSON():
		return d.jsonProblem()
	}
	return d.hclProblem(err)
}

func (d document) jsonProblem() Problem {
	var syntax *json.SyntaxError
	if err := json.Unmarshal(d.data, new(json.RawMessage)); !errors.As(err, &syntax) {
		return d.problem(1, "it is not a JSON object that Consul can read", "Put the settings between { and }.")
	}

	offset := max(int(syntax.Offset)-1, 0)
	line := d.lineAt(offset)
	before := bytes.TrimSpace(d.data[:offset])
	at, _ := utf8.DecodeRune(d.data[offset:])
	atClosingBracket := at == '}' || at == ']'
	switch {
	case len(bytes.TrimSpace(d.data)) == 0:
		return d.problem(1, "it holds only white space, which is not JSON", "Write {} in it, or remove it.")
	case strings.Contains(syntax.Error(), "unexpected end"):
		return d.problem(line, "the JSON is cut short", "Close every quote, bracket and brace.")
	case at == '/' || at == '#':
		return d.problem(line, "JSON cannot hold a comment", "Remove the comment, or write the file as HCL.")
	case atClosingBracket && bytes.HasSuffix(before, []byte(",")):
		comma := bytes.LastIndexByte(d.data[:offset], ',')
		return d.problem(d.lineAt(comma), "JSON allows no trailing comma", "Remove the comma.")
	case at == '\'':
		return d.problem(line, "JSON has no single quotes", `Use ".`)
	case at >= utf8.RuneSelf:
		return d.oddCharacter(line, at)
	case len(before) == 0:
		return d.problem(line, "it is not JSON", "If it is HCL, give it the extension .hcl.")
	}
	return d.problem(line, "it is not valid JSON", "Look for a missing comma, quote or brace there.")
}

func (d document) hclProblem(err error) Problem {
	line := 0
	var positioned *parser.PosError
	if errors.As(err, &positioned) {
		line = positioned.Pos.Line
		// The parser counts offsets after it has replaced each CRLF.
		text := bytes.ReplaceAll(d.data, []byte("\r\n"), []byte("\n"))
		offset := min(positioned.Pos.Offset, len(text))
		at, size := utf8.DecodeRune(text[offset:])
		if size > 0 && at >= utf8.RuneSelf {
			return d.oddCharacter(line, at)
		}
	}

	text := err.Error()
	switch {
	case strings.Contains(text, "illegal UTF-8"):
		return d.oddCharacter(line, utf8.RuneError)
	case strings.Contains(text, "not terminated"):
		return d.problem(line, "a string or comment is not closed", "Close it.")
	case strings.Contains(text, "Unknown token"):
		return d.problem(line, "a value is missing or has no quotes",
			"Put strings in double quotes. A shell removes them unless the whole fragment is in single quotes.")
	}
	return d.problem(line, "it is not valid HCL 1", "Look for a missing =, double quote, comma or brace there.")
}

func (d document) oddCharacter(line int, at rune) Problem {
	if at == utf8.RuneError {
		return d.problem(line, "it is not UTF-8", "Save it as UTF-8 without a BOM.")
	}
	return d.problem(line, fmt.Sprintf("it has the character %U outside a string", at),
		"Retype the typographic quote, dash or space as plain ASCII.")
}
