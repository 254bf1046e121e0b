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
		return conclude(f, askThere.on(leaderless[0]))
	}

	f := finding.Fail(finding.ClusterSplit,
		"Do not join them as they are: one side would lose its data. "+
			"If they are meant to be apart, correct the join entries.",
		"there are %d clusters, each with data of its own: %s", len(v.sides), described)
	kept, chosen := v.chosen(v.sides)
	if !chosen {
		return v.letOperatorChoose(f, v.sides, v.describeSide)
	}

	kept = sortedByName(kept)
	dropped := sortedByName(slices.Concat(v.sides[1:]...))
	return conclude(f,
		warnOfLoss("These steps keep the data of %s, and drop all that was written to %s.", names(kept), names(dropped)),
		v.refill(dropped, kept, stop))
}

func (v view) describeSide(side []ObservedAgent) string {
	leadership := "no leader"
	if leader, found := v.findServer(v.leaderOf(side)); found {
		leadership = "led by " + leader.name()
	}
	return fmt.Sprintf("%s (%s, last index %d)", names(sortedByName(side)), leadership, side[0].Raft.LastIndex)
}

// refill empties servers, and has them take the data of others.
func (v view) refill(dropped, kept []ObservedAgent, halt action) []action {
	expect := max(mostCommon(each(kept, ObservedAgent.expects)), 2)
	// A server that still runs could write a snapshot into a new raft/, and so bring the dropped data back.
	empty := do(Empty, "once it has stopped, set the raft data aside. "+
		"A stopped container has no shell: copy the saved files out first, and replace its volume.", moveRaft)
	fix := slices.Concat(
		replaceBootstrap(expect).on(where(dropped, ObservedAgent.electsItself)...),
		addJoinEntry(kept[0]).on(dropped...),
		halt.on(dropped...),
		empty.on(dropped...))

	// They start one at a time. Together, empty servers could found a cluster of their own again.
	for _, a := range dropped {
		fix = append(fix, start.on(a)...)
		if v.leader.IsValid() {
			fix = append(fix, awaitLeader.on(a)...)
		}
	}
	return fix
}
