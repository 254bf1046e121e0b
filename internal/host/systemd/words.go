package systemd

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	specifier    = regexp.MustCompile(`%[%A-Za-z]`)
	reference    = regexp.MustCompile(`\$\$|\$\{\w+\}`)
)

// splitWords splits at white space, and resolves quotes and C's escapes.
func splitWords(text string) (words []string, err error) {
	var word strings.Builder
	var quote byte
	started := false
	for text += " "; text != ""; {
		c, rest := text[0], text[1:]
		switch {
		case c == '\\' && rest != " ":
			escape := strings.Replace(text[:2], `\s`, " ", 1) + text[2:min(len(text), 10)]
			if r, _, tail, err := strconv.UnquoteChar(escape, 0); err == nil {
				word.WriteRune(r)
				rest = text[min(len(text), 10)-len(tail):]
			} else if strings.IndexByte(`"' `, rest[0]) >= 0 {
				word.WriteByte(rest[0])
				rest = rest[1:]
			} else {
				word.WriteByte(c)
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n'):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			text, started = rest, false
			continue
		default:
			word.WriteByte(c)
		}
		text, started = rest, true
	}
	if quote != 0 {
		err = errors.New("a quote is not closed")
	}
	return words, err
}
