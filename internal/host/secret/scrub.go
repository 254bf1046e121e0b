package secret

import (
	"io"
	"regexp"
	"strings"
	"sync"
)

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	pemBlock = lazily(`-----BEGIN [A-Z ]+-----(?:[A-Za-z0-9+/=\s]|\\+[nr])*(?:-----END [A-Z ]+-----)?`)
	// An escape is matched by itself, so that quoted text and JSON stay whole.
	longWord  = lazily(`\\+(?:[nrt]|u[0-9a-f]{4})|[\w+/.-]{22,}=*`)
	base64Key = lazily(`[A-Za-z0-9+/]{22}=+$|^[A-Za-z0-9+][A-Za-z0-9+/]{31,}\.?$`)
	token     = lazily(`^[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}`)
	// A token has the form of a node ID, so only the word before it tells them apart.
	beforeID = lazily(`(?:\bID|\bid)(?: is)?[ ,=:"]+$`)
)

// Scrub hides whatever has the form of a gossip key, a PEM block or a token. It
// is for text that others have put together, such as the errors of a library.
func Scrub(text string) string {
	const shortestKey = 22
	if len(text) < shortestKey {
		return text
	}
	text = pemBlock().ReplaceAllLiteralString(text, Redacted)
	var out strings.Builder
	done := 0
	for _, at := range longWord().FindAllStringIndex(text, -1) {
		before, word := text[done:at[0]], text[at[0]:at[1]]
		switch {
		case base64Key().MatchString(word) && (strings.HasSuffix(word, "=") || strings.ToLower(word) != word):
			word = Redacted
		case !beforeID().MatchString(before):
			word = token().ReplaceAllLiteralString(word, Redacted)
		}
		out.WriteString(before + word)
		done = at[1]
	}
	return out.String() + text[done:]
}

// Scrubbing returns a writer that scrubs each write, which must hold whole lines.
func Scrubbing(w io.Writer) io.Writer { return scrubber{w} }

type scrubber struct{ io.Writer }

func (s scrubber) Write(line []byte) (int, error) {
	_, err := io.WriteString(s.Writer, Scrub(string(line)))
	return len(line), err
}
