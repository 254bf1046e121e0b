package secret

import (
	"io"
	"regexp"
	"strings"
	"sync"
)

// lazily compiles a pattern when it is first used, so that a start that needs none does not pay for it.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	pemBlock = lazily(`-----BEGIN [A-Z ]+-----(?:[A-Za-z0-9+/=\s]|\\+[nr])*(?:-----END [A-Z ]+-----)?`)
	// longWord also matches an escape such as \n by itself. Its letter is then not hidden
	// with the word after it, and quoted text and JSON stay valid.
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
	copied := 0
	for _, match := range longWord().FindAllStringIndex(text, -1) {
		start, end := match[0], match[1]
		before := text[copied:start]
		out.WriteString(before)
		out.WriteString(scrubWord(before, text[start:end]))
		copied = end
	}
	return out.String() + text[copied:]
}

// scrubWord hides a word that is a key or a token. before is the text that leads up to it.
func scrubWord(before, word string) string {
	// A long word with neither padding nor capitals is more likely a path than base64.
	hasPaddingOrCapitals := strings.HasSuffix(word, "=") || strings.ToLower(word) != word
	switch {
	case base64Key().MatchString(word) && hasPaddingOrCapitals:
		return Redacted
	case beforeID().MatchString(before):
		return word
	}
	return token().ReplaceAllLiteralString(word, Redacted)
}

// Scrubbing returns a writer that scrubs each write, which must hold whole lines.
func Scrubbing(w io.Writer) io.Writer { return scrubber{w} }

type scrubber struct{ io.Writer }

func (s scrubber) Write(line []byte) (int, error) {
	_, err := io.WriteString(s.Writer, Scrub(string(line)))
	return len(line), err
}
