package systemd

import (
	"errors"
	"strconv"
	"strings"
)

// splitWords splits at white space, and resolves quotes and C's escapes.
// If a quote is not closed, it returns the words before it with the error.
func splitWords(text string) ([]string, error) {
	var (
		words  []string
		word   strings.Builder
		inWord bool // an empty pair of quotes is a word too
		quote  byte // the quote that is open, or 0
	)
	rest := text + " " // the space ends the last word
	for rest != "" {
		c := rest[0]
		isSpace := c == ' ' || c == '\t' || c == '\n'
		if quote == 0 && isSpace {
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			rest = rest[1:]
			continue
		}

		inWord = true
		length := 1
		isQuote := c == '"' || c == '\''
		switch {
		case c == '\\' && rest != `\ `: // a backslash at the very end must not escape the added space
			var resolved string
			resolved, length = resolveEscape(rest)
			word.WriteString(resolved)
		case quote == 0 && isQuote:
			quote = c
		case quote != 0 && c == quote:
			quote = 0
		default:
			word.WriteByte(c)
		}
		rest = rest[length:]
	}

	if quote != 0 {
		return words, errors.New("a quote is not closed")
	}
	return words, nil
}

// resolveEscape reads the escape at the start of text, and says how many bytes it
// takes up. The backslash of an escape that systemd does not know stays.
func resolveEscape(text string) (resolved string, length int) {
	switch text[1] {
	case 's':
		return " ", 2
	case '"', '\'', ' ':
		return text[1:2], 2
	}
	char, _, tail, err := strconv.UnquoteChar(text, 0)
	if err != nil {
		return `\`, 1
	}
	return string(char), len(text) - len(tail)
}
