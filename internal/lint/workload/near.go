package workload

import "github.com/agnivade/levenshtein"

// Nearest returns the name that a slip of the hand would have turned into typed.
func Nearest(typed string, names []string) (name string, found bool) {
	// Two edits make anything of a short name.
	best := min((len(typed)+1)/3, 2) + 1
	// Every name that leads outside comes here, so the search is bounded.
	for _, candidate := range names[:min(len(names), 200)] {
		if max(len(candidate)-len(typed), len(typed)-len(candidate)) >= best {
			continue
		}
		if distance := levenshtein.ComputeDistance(typed, candidate); distance > 0 && distance < best {
			name, best = candidate, distance
		}
	}
	return name, name != ""
}
