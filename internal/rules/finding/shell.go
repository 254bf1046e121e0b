package finding

import (
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// ShellWords quotes a command so that a reader can paste it.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Printable(word)
		if needsQuotes(word) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// needsQuotes ignores the mark that stands for a secret, since the reader replaces that anyway.
func needsQuotes(word string) bool {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+:,./@%"
	withoutMark := strings.ReplaceAll(word, secret.Redacted, "")
	return word == "" || strings.Trim(withoutMark, plain) != ""
}
