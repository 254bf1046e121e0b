package lint

import "slices"

// maxProfiles bounds how often the services that have no profile are judged again.
const maxProfiles = 32

// profileGroups returns the groups of members that Compose starts together: those of each
// profile, with those that have none. complete is false if there are more than maxProfiles.
func profileGroups(members []*member) (all [][]*member, complete bool) {
	var profiles []string
	for _, m := range members {
		profiles = append(profiles, m.workload.Profiles...)
	}
	slices.Sort(profiles)
	profiles = slices.Compact(profiles)
	if len(profiles) == 0 {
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
