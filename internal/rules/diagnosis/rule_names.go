package diagnosis

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// refusedName finds that the local agent is shut out of its pool, because another member has its name.
// The agent may still name a leader.
func refusedName(v view) []Conclusion {
	stoppedGossiping := v.self.Reach != Answers
	for _, a := range v.Agents {
		// While the local agent gossips, only the member lists of its own pool count.
		listCounts := stoppedGossiping || v.self.knows(a)
		if listCounts && a.Namesake != nil {
			return v.nameConflict(*a.Namesake)
		}
	}
	if !stoppedGossiping {
		return nil
	}

	f := finding.Fail(finding.NameHeld, "Consul does that when it finds its name at another address, or is leaving.",
		"%s runs, but has stopped gossiping", v.self.label())
	return conclude(f.About(v.self.name()), restart.on(v.self))
}

// nameConflict is for a member that has the local agent's name at another address.
func (v view) nameConflict(holder Member) []Conclusion {
	holderRuns := slices.ContainsFunc(v.Agents, func(a ObservedAgent) bool {
		return a.Addr == holder.Addr && a.Reach == Answers && a.Name == holder.Name
	})
	if !holderRuns {
		f := finding.Fail(finding.NameHeld,
			"Consul frees a name once its holder has been dead for 30 s. `consul-init run` frees it in seconds.",
			"the cluster refuses %s: it still lists that name at %v", v.self.label(), holder.Addr)
		return conclude(f.About(v.self.name()), confirm(60), restart.on(v.self))
	}

	f := finding.Fail(finding.NameTaken, "Two agents cannot share a name.",
		"the cluster refuses %s: its name belongs to the live agent at %v", v.self.label(), holder.Addr)
	f = f.About(v.self.name())
	if strings.EqualFold(holder.ID, v.self.ID) {
		f.Message += ", which has the same node ID too, so one is a clone of the other"
		f.Hint += " Leave the data directory out of disk images."
	}
	rename := configure("node_name", "", "give the agent another node name and an empty data directory.")
	return conclude(f, rename.on(v.self), restart.on(v.self))
}

// nameIsHeld is true if the catalog has the agent's name under another node ID.
func (v view) nameIsHeld(a ObservedAgent) bool {
	id := v.Catalog[a.Name].ID
	return id != "" && a.ID != "" && !strings.EqualFold(id, a.ID)
}

// heldNames finds servers that lost their data, and came back before the leader
// had seen them fail.
func heldNames(v view) []Conclusion {
	held := where(v.servers, v.nameIsHeld)
	if len(held) == 0 {
		return nil
	}

	oldAddresses := each(held, func(a ObservedAgent) string { return sanitized(v.Catalog[a.Name].Address) })
	f := finding.Warn(finding.NameHeld,
		"Until the name is free, such a server cannot register itself or its services.",
		"the catalog has %s under an old node ID, at %s", labels(held), list(oldAddresses))
	return conclude(f.About(subject(held)), freeNames(held))
}

// freeNames has each server leave and return. Upon a leave, the leader drops the name from the catalog.
func freeNames(servers []ObservedAgent) []action {
	var fix []action
	for _, a := range servers {
		fix = slices.Concat(fix, leave.on(a), start.on(a))
	}
	return fix
}
