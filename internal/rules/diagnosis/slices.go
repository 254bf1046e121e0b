package diagnosis

import "slices"

// where returns the items that keep accepts, in a new slice.
func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

// without returns the items that drop does not accept, in a new slice.
func without[T any](all []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), drop)
}

// each returns what get gives for each item.
func each[T, U any](all []T, get func(T) U) []U {
	got := make([]U, len(all))
	for i, item := range all {
		got[i] = get(item)
	}
	return got
}

// mostCommon returns the most frequent of the values, and the earliest in a tie.
func mostCommon[T comparable](values []T) T {
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
	}

	var best T
	for _, value := range values {
		if counts[value] > counts[best] {
			best = value
		}
	}
	return best
}

// connectedGroups groups the agents that are linked in either direction, directly or through others.
// Each group starts with its earliest agent.
func connectedGroups(agents []ObservedAgent, linked func(a, b ObservedAgent) bool) [][]ObservedAgent {
	var groups [][]ObservedAgent
	rest := agents
	for len(rest) > 0 {
		group := []ObservedAgent{rest[0]}
		rest = rest[1:]

		// The group grows while this loop walks it.
		for i := 0; i < len(group); i++ {
			joins := func(other ObservedAgent) bool { return linked(group[i], other) || linked(other, group[i]) }
			group = append(group, where(rest, joins)...)
			rest = without(rest, joins)
		}
		groups = append(groups, group)
	}
	return groups
}
