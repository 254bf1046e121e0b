package lint

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// withholdSecrets keeps every value of a Secret out of findings. withoutSecrets holds the
// findings of the same input with those values unknown. A finding that is not among them
// depends on such a value, and loses its text. That works for any check, whatever it quotes.
func withholdSecrets(findings, withoutSecrets []finding.Finding) []finding.Finding {
	harmless := map[finding.Finding]bool{}
	for _, f := range withoutSecrets {
		harmless[f] = true
	}
	// These describe a key, and never quote it.
	aboutKeys := []finding.Code{finding.KeyInvalid, finding.KeyEncodedTwice, finding.KeyMismatch, finding.KeyMissing}
	for i, f := range findings {
		if harmless[f] {
			continue
		}
		f.Source = ""
		switch {
		case f.Status == finding.StatusSkip && f.Code != "":
			f.Message = "skipped: a fault that involves a value from a Secret"
		case slices.Contains(aboutKeys, f.Code):
		case f.Status == finding.StatusOK:
			f.Message = "passes with the values from a Secret"
		case f.Status == finding.StatusSkip:
			f.Message = "could not check a setting from a Secret"
			f.Unexamined = true
			f.Hint = ""
		default:
			f.Message = "there is a fault that involves a value from a Secret, so its details are not shown"
			f.Hint = "The code says what kind. To see the rest, lint a copy in which that value is not in a Secret."
		}
		findings[i] = f
	}
	return groupBySubject(findings)
}
