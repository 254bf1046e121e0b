package agentconfig

import (
	"maps"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// Misspelling is a flag or key that no known Consul has, and the one that was probably meant.
type Misspelling struct {
	Given, Likely, Source string
	IsFlag                bool
}

func misspeltFlags(flags Flags) (found []Misspelling) {
	for _, flag := range flags {
		if flag.Name == "" || isKnownFlag(flag.Name) || machine.HasPlaceholder(flag.Name) {
			continue
		}
		known := slices.Concat(boolFlags, valueFlags)
		likely := Nearest(flag.Name, known)
		// The config key may have been given for its flag.
		if i := slices.IndexFunc(known, func(name string) bool { return keyOfFlag(name) == underscored(flag.Name) }); i >= 0 {
			likely = known[i]
		}
		if word := (Misspelling{"-" + flag.Name, "-" + likely, "-" + flag.Name, true}); likely != "" && !slices.Contains(found, word) {
			found = append(found, word)
		}
	}
	return found
}

func misspeltKeys(block string, node any, source string) (found []Misspelling) {
	// Text that is not Consul's config at all must not be searched key by key.
	const mostKeys = 500
	children, _ := asBlock(node)
	if len(children) == 0 || len(children) > mostKeys {
		return nil
	}
	known, prefix := strings.Fields(keysOf(block)), strings.TrimPrefix(block+".", ".")
	for _, name := range slices.Sorted(maps.Keys(children)) {
		lower := strings.ToLower(name)
		if slices.Contains(known, lower) {
			found = append(found, misspeltKeys(prefix+lower, children[name], source)...)
			continue
		}
		likely := Nearest(name, known)
		// The flag may have been given for its key.
		if key := keyOfFlag(strings.ReplaceAll(lower, "_", "-")); block == "" && key != "" {
			likely = key
		}
		if likely != "" {
			found = append(found, Misspelling{Given: prefix + name, Likely: prefix + likely, Source: source})
		}
	}
	return found
}

func underscored(word string) string { return strings.ReplaceAll(strings.ToLower(word), "-", "_") }

// Nearest returns the known word that a slip of the hand turns into word, or
// nothing. Short words get less leeway, since a new one is easily close to an old one.
func Nearest(word string, known []string) (likely string) {
	word = underscored(word)
	leeway := min(len(word)/4, 1) + min(len(word)/12, 1)
	for _, candidate := range known {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > leeway {
			continue
		}
		if d := slips(word, underscored(candidate)); d <= leeway {
			likely, leeway = candidate, d-1
		}
	}
	return likely
}

// slips counts the letters added, dropped, changed or swapped between a and b.
func slips(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			default:
				d[i][j] = 1 + min(d[i-1][j], d[i][j-1], d[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					d[i][j] = min(d[i][j], d[i-2][j-2]+1)
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
