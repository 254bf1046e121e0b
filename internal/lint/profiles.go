package lint

import (
	"slices"
)

// maxProfiles bounds how often the services that have no profile are judged again.
const maxProfiles = 32

// lineUps returns the members that Compose starts together: those of each
// profile, with those that have none. complete is false past the limit.
func lineUps(members []*member) (all [][]*member, complete bool) {
	var profiles []string
	for _, m := range members {
		profiles = append(profiles, m.workload.Profiles...)
	}
	if profiles = slices.Compact(slices.Sorted(slices.Values(profiles))); len(profiles) == 0 {
		return [][]*member{members}, true
	}
	for _, profile := range profiles[:min(len(profiles), maxProfiles)] {
		all = append(all, slices.DeleteFunc(slices.Clone(members), func(m *member) bool {
			return len(m.workload.Profiles) > 0 && !slices.Contains(m.workload.Profiles, profile)
		}))
	}
	return all, len(profiles) <= maxProfiles
}

func countServers(members []*member) (count int) {
	for _, m := range members {
		if m.isServer() {
			count++
		}
	}
	return count
}
