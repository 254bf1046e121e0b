package diagnosis

import "slices"

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func without[T any](all []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), drop)
}

func each[T, U any](all []T, get func(T) U) []U {
	got := make([]U, len(all))
	for i, item := range all {
		got[i] = get(item)
	}
	return got
}

// mostCommon returns the earliest in a tie.
func mostCommon[T comparable](values []T) (best T) {
	counts := map[T]int{}
	for _, value := range values {
		counts[value]++
	}
	for _, value := range values {
		if counts[value] > counts[best] {
			best = value
		}
	}
	return best
}

// connectedGroups joins agents that are linked, directly or through others. Each group
// starts with its earliest agent.
func connectedGroups(agents []ObservedAgent, linked func(a, b ObservedAgent) bool) (all [][]ObservedAgent) {
	for rest := slices.Clone(agents); len(rest) > 0; {
		group := []ObservedAgent{rest[0]}
		rest = rest[1:]
		for i := 0; i < len(group); i++ {
			joins := func(other ObservedAgent) bool { return linked(group[i], other) || linked(other, group[i]) }
			group = append(group, where(rest, joins)...)
			rest = slices.DeleteFunc(rest, joins)
		}
		all = append(all, group)
	}
	return all
}
