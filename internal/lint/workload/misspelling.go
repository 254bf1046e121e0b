package workload

import "github.com/agnivade/levenshtein"

// maxCandidates bounds the search, which is made for every join name that leads outside the input.
const maxCandidates = 200

// NearestName returns the one of names of which typed is most likely a misspelling.
func NearestName(typed string, names []string) (name string, found bool) {
	// A short name is allowed fewer edits, because two would turn it into almost any other.
	maxEdits := min((len(typed)+1)/3, 2)

	best := maxEdits + 1
	for _, candidate := range names[:min(len(names), maxCandidates)] {
		lengthGap := max(len(candidate)-len(typed), len(typed)-len(candidate))
		if lengthGap >= best {
			continue
		}
		distance := levenshtein.ComputeDistance(typed, candidate)
		if distance > 0 && distance < best {
			name = candidate
			best = distance
		}
	}
	return name, name != ""
}
