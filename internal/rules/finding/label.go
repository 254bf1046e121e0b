package finding

import (
	"strings"
	"unicode"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Of is OfCluster for findings that may quote the user's settings, among which a secret may have strayed.
func Of(check string, findings ...Finding) []Finding {
	for i := range findings {
		f := &findings[i]
		f.Message, f.Source, f.File = secret.Scrub(f.Message), secret.Scrub(f.Source), secret.Scrub(f.File)
	}
	return OfCluster(check, findings...)
}

// OfCluster labels findings with their check, and makes their texts Printable.
func OfCluster(check string, findings ...Finding) []Finding {
	for i := range findings {
		f := &findings[i]
		f.Check = check
		for _, text := range []*string{&f.Message, &f.Hint, &f.Source, &f.Subject, &f.File} {
			*text = Printable(*text)
		}
	}
	return findings
}

// Printable keeps a name from a file or a peer from breaking or forging a line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
