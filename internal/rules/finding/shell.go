package finding

import (
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// ShellWords quotes a command so that a reader can paste it.
func ShellWords(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+:,./@%"
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Printable(word)
		if word == "" || strings.Trim(strings.ReplaceAll(word, secret.Redacted, ""), plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
