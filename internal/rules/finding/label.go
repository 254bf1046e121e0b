package finding

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// Of labels findings with their check, like OfCluster. It also scrubs secrets from
// them, since they may quote a setting in which the user has put one by mistake.
func Of(check string, findings ...Finding) []Finding {
	for i := range findings {
		f := &findings[i]
		f.Message = secret.Scrub(f.Message)
		f.Source = secret.Scrub(f.Source)
		f.File = secret.Scrub(f.File)
	}
	return OfCluster(check, findings...)
}

// OfCluster labels findings with their check, and makes their texts Printable. It changes them in place.
func OfCluster(check string, findings ...Finding) []Finding {
	for i := range findings {
		f := &findings[i]
		f.Check = check
		f.Message = Printable(f.Message)
		f.Hint = Printable(f.Hint)
		f.Source = Printable(f.Source)
		f.Subject = Printable(f.Subject)
		f.File = Printable(f.File)
	}
	return findings
}

// Printable replaces control characters, with which a name from a file or a peer could break or forge a line.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// Counted writes "1 voter" or "3 voters".
func Counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
