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

func misspeltFlags(flags Flags) []Misspelling {
	var found []Misspelling
	for _, flag := range flags {
		if flag.Name == "" || isKnownFlag(flag.Name) || machine.HasPlaceholder(flag.Name) {
			continue
		}
		likely := likelyFlag(flag.Name)
		if likely == "" {
			continue
		}
		misspelling := Misspelling{Given: "-" + flag.Name, Likely: "-" + likely, Source: "-" + flag.Name, IsFlag: true}
		if !slices.Contains(found, misspelling) {
			found = append(found, misspelling)
		}
	}
	return found
}

// likelyFlag returns the flag that an unknown one was probably meant to be, or nothing.
func likelyFlag(given string) string {
	known := slices.Concat(boolFlags, valueFlags)
	// The config key may have been given for its flag.
	for _, name := range known {
		if keyOfFlag(name) == underscored(given) {
			return name
		}
	}
	return Nearest(given, known)
}

// misspeltKeys searches node and the blocks below it. block is node's dotted key, which is empty at the top level.
func misspeltKeys(block string, node any, source string) []Misspelling {
	// A block of more keys is not Consul's config at all, and would be slow to search key by key.
	const maxKeys = 500
	children, _ := asBlock(node)
	if len(children) == 0 || len(children) > maxKeys {
		return nil
	}

	var found []Misspelling
	known := strings.Fields(keysOf(block))
	for _, name := range slices.Sorted(maps.Keys(children)) {
		lower := strings.ToLower(name)
		if slices.Contains(known, lower) {
			found = append(found, misspeltKeys(joinKey(block, lower), children[name], source)...)
			continue
		}

		likely := Nearest(name, known)
		// The flag may have been given for its key.
		if key := keyOfFlag(strings.ReplaceAll(lower, "_", "-")); block == "" && key != "" {
			likely = key
		}
		if likely == "" {
			continue
		}
		found = append(found, Misspelling{Given: joinKey(block, name), Likely: joinKey(block, likely), Source: source})
	}
	return found
}

func underscored(word string) string { return strings.ReplaceAll(strings.ToLower(word), "-", "_") }

// Nearest returns the known word of which word is most likely a typo, or nothing.
// Among words that are equally near, the first wins.
func Nearest(word string, known []string) string {
	word = underscored(word)
	allowed := allowedEdits(word)
	nearest := ""
	for _, candidate := range known {
		lengthDifference := max(len(word)-len(candidate), len(candidate)-len(word))
		if lengthDifference > allowed {
			continue
		}
		if edits := editDistance(word, underscored(candidate)); edits <= allowed {
			nearest = candidate
			allowed = edits - 1 // only a nearer word can replace it
		}
	}
	return nearest
}

// allowedEdits is smaller for a short word, since a new setting of a newer Consul is easily close to an old one.
func allowedEdits(word string) int {
	switch {
	case len(word) < 4:
		return 0
	case len(word) < 12:
		return 1
	}
	return 2
}

// editDistance counts the letters added, dropped, changed or swapped between a and b.
func editDistance(a, b string) int {
	// d[i][j] is the distance between a[:i] and b[:j].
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
				swapped := i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]
				if swapped {
					d[i][j] = min(d[i][j], d[i-2][j-2]+1)
				}
			}
		}
	}
	return d[len(a)][len(b)]
}
