package diagnosis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// twoClusters finds servers whose logs are not known to be one. Raft cannot merge those.
func twoClusters(v view) []Conclusion {
	if len(v.sides) < 2 {
		return nil
	}
	// While agents start, a server with no leader may simply not have found it yet.
	hasLeader := func(side []ObservedAgent) bool { return v.leaderOf(side).IsValid() }
	if v.Stage == QuickLook && len(where(v.sides, hasLeader)) < 2 {
		return nil
	}

	described := strings.Join(each(v.sides, v.describeSide), "; ")
	leaderless := slices.Concat(without(v.sides, hasLeader)...)
	if len(leaderless) > 0 && !slices.ContainsFunc(leaderless, v.isSelf) {
		hint := "Do not join them yet. Only the log of " + leaderless[0].name() + " tells whether they are one cluster."
		f := finding.Fail(finding.ClusterSplit, hint, "the servers are in %d groups: %s", len(v.sides), described)
		return conclude(f, v.beside(leaderless[0], askThere))
	}

	f := finding.Fail(finding.ClusterSplit,
		"Do not join them as they are. Merging loses one side's data, so take a snapshot of each first.",
		"there are %d clusters, each with data of its own: %s", len(v.sides), described)
	return conclude(f, v.keepTheFirstSide())
}

func (v view) describeSide(side []ObservedAgent) string {
	leadership := "no leader"
	if leader, found := v.findServer(v.leaderOf(side)); found {
		leadership = "led by " + leader.name()
	}
	return fmt.Sprintf("%s (%s, last index %d)", names(sortedByName(side)), leadership, side[0].Raft.LastIndex)
}

func (v view) keepTheFirstSide() []Step {
	kept := sortedByName(v.sides[0])
	dropped := sortedByName(slices.Concat(v.sides[1:]...))
	fix := warnOfLoss("These steps keep the data of %s, and drop all that was written to %s. "+
		"The last index only counts writes: if the other data matters more, swap the sides. "+
		"If they are meant to be apart, correct the join entries instead.",
		names(kept), names(dropped))

	for _, side := range v.sides {
		// Any server of a side can save its leader's state. The local one is best: its command has no blanks.
		saver := side[0]
		if i := slices.IndexFunc(side, v.isSelf); i >= 0 {
			saver = side[i]
		}

		if v.confirmedLeader(saver).IsValid() {
			text := v.withToken("save a snapshot, and copy it to a safe place.")
			fix = append(fix, v.beside(saver, text, saveSnapshot("split"))...)
		} else {
			fix = append(fix, v.copyLogs(side[0])...)
		}
	}
	return append(fix, v.refill(dropped, kept, v.on(dropped, stop))...)
}

// refill empties servers, and has them take the data of others.
func (v view) refill(dropped, kept []ObservedAgent, halt []Step) []Step {
	expect := max(mostCommon(each(kept, ObservedAgent.expects)), 2)
	electing := where(dropped, ObservedAgent.electsItself)
	fix := slices.Concat(
		v.on(electing, fmt.Sprintf("remove bootstrap, and set bootstrap_expect = %d.", expect)),
		// The data is moved before the halt, since a container has no shell once it has stopped.
		// Consul goes on writing to the files that were moved.
		v.on(dropped, "set the raft data aside. It keeps what was written after the snapshot.", moveRaft),
		halt)

	// They start one at a time. Together, empty servers could found a cluster of their own again.
	startAndJoin := fmt.Sprintf("start the agent, with a join entry that leads to %v.", kept[0].Addr)
	for _, a := range dropped {
		fix = append(fix, v.beside(a, startAndJoin)...)
		if v.leader.IsValid() {
			fix = append(fix, v.awaitLeader(a)...)
		}
	}
	return fix
}
