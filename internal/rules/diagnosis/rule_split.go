package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// twoClusters finds servers whose logs are not known to be one. Raft cannot merge those.
func twoClusters(v view) []Conclusion {
	// At a glance, a server with no leader may just have started.
	if len(v.sides) < 2 || v.Stage == QuickLook && len(where(each(v.sides, v.leaderOf), netip.AddrPort.IsValid)) < 2 {
		return nil
	}
	described := strings.Join(each(v.sides, func(side []ObservedAgent) string {
		leader := "no leader"
		if agent, found := v.serverAt(v.leaderOf(side)); found {
			leader = "led by " + agent.name()
		}
		return fmt.Sprintf("%s (%s, last index %d)", names(slices.SortedFunc(slices.Values(side), byName)), leader, side[0].Raft.LastIndex)
	}), "; ")
	leaderless := slices.Concat(where(v.sides, func(side []ObservedAgent) bool { return !v.leaderOf(side).IsValid() })...)
	if len(leaderless) > 0 && !slices.ContainsFunc(leaderless, v.isSelf) {
		return conclude(finding.Fail(finding.ClusterSplit, "Do not join them yet. Only the log of "+leaderless[0].name()+" tells whether they are one cluster.",
			"the servers are in %d groups: %s", len(v.sides), described), v.beside(leaderless[0], askThere))
	}
	return conclude(finding.Fail(finding.ClusterSplit, "Do not join them as they are. Merging loses one side's data, so take a snapshot of each first.",
		"there are %d clusters, each with data of its own: %s", len(v.sides), described), v.keepTheFirstSide())
}

func (v view) keepTheFirstSide() []Step {
	kept, dropped := slices.SortedFunc(slices.Values(v.sides[0]), byName), slices.SortedFunc(slices.Values(slices.Concat(v.sides[1:]...)), byName)
	fix := warnOfLoss("These steps keep the data of %s, and drop all that was written to %s. "+
		"The last index only counts writes: if the other data matters more, swap the sides. If they are meant to be apart, correct the join entries instead.", names(kept), names(dropped))
	for _, side := range v.sides {
		// Any server of a side saves its leader's state, and the local one leaves no blank.
		saver := side[max(0, slices.IndexFunc(side, v.isSelf))]
		if v.confirmedLeader(saver).IsValid() {
			fix = append(fix, v.beside(saver, v.withToken("save a snapshot, and copy it to a safe place."), saveSnapshot("split"))...)
		} else {
			fix = append(fix, v.copyLogs(side[0])...)
		}
	}
	return append(fix, v.refill(dropped, kept, v.on(dropped, stop))...)
}

// refill empties servers, and has them take the data of others.
func (v view) refill(dropped, kept []ObservedAgent, halt []Step) []Step {
	fix := slices.Concat(
		v.on(where(dropped, func(a ObservedAgent) bool { return a.Bootstrap }), fmt.Sprintf("remove bootstrap, and set bootstrap_expect = %d.", max(mostCommon(each(kept, ObservedAgent.expects)), 2))),
		// A container has no shell once it has stopped. Consul goes on writing to the files that were moved.
		v.on(dropped, "set the raft data aside. It keeps what was written after the snapshot.", moveRaft),
		halt)
	for _, a := range dropped {
		// Together, empty servers could found a cluster of their own again.
		fix = append(fix, v.beside(a, fmt.Sprintf("start the agent, with a join entry that leads to %v.", kept[0].Addr))...)
		if v.leader.IsValid() {
			fix = append(fix, v.awaitLeader(a)...)
		}
	}
	return fix
}
