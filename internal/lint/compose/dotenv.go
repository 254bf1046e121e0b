package compose

import (
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

// parseDotenv reads a .env file or an env_file. Values may use outer, and the
// lines before them.
func parseDotenv(file workload.Text, outer variables) map[string]workload.Text {
	found := map[string]workload.Text{}
	vars := outer.orElse(found)

	rest := strings.ReplaceAll(strings.TrimPrefix(file.Value, "\ufeff"), "\r\n", "\n")
	for at := file.At; rest != ""; at.Line++ {
		line, next, _ := strings.Cut(rest, "\n")
		cut := strings.IndexAny(line, "=:")
		if cut < 0 || strings.HasPrefix(strings.TrimSpace(line), "#") {
			// A name with no value is passed on from outer.
			if value, set := outer(strings.TrimSpace(line)); set {
				found[strings.TrimSpace(line)] = value
			}
			rest = next
			continue
		}

		name := strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(line[:cut]), "export "))
		raw, quote, after := cutValue(strings.TrimLeft(rest[cut+1:], " \t"))
		value := workload.Text{Value: unescape(raw, quote), At: at}
		if quote != '\'' {
			value = vars.interpolate(value)
		}
		found[name] = value
		rest = after
		at.Line += strings.Count(raw, "\n")
	}
	return found
}

// cutValue splits off a value, which spans lines only inside quotes.
func cutValue(text string) (value string, quote byte, rest string) {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case text[0]:
				_, rest, _ = strings.Cut(text[i:], "\n")
				return text[1:i], text[0], rest
			}
		}
	}
	value, rest, _ = strings.Cut(text, "\n")
	value, _, _ = strings.Cut(value, " #")
	return strings.TrimSpace(value), 0, rest
}

func unescape(value string, quote byte) string {
	switch quote {
	case '"':
		return strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, "$$").Replace(value)
	case '\'':
		return strings.ReplaceAll(value, `\'`, "'")
	}
	return value
}
