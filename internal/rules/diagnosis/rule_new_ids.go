package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// newIDsAtOldAddresses is for a quorum that rests on servers which have lost their disks, and run at their
// old addresses. Raft asks for votes by address, so they can elect a leader, which then has to replace each old ID.
// Leadership is unsteady meanwhile, and that is no other fault.
func newIDsAtOldAddresses(v view) []Conclusion {
	voters := v.votingAgents()
	replaced := where(voters, func(a ObservedAgent) bool {
		listedID := v.idAt(a.RaftAddr)
		isAnotherVoter := slices.ContainsFunc(voters, func(other ObservedAgent) bool { return v.idAt(other.RaftAddr) == a.ID })
		return a.Reach == Answers && listedID != "" && a.ID != listedID && !isAnotherVoter
	})
	// While they are all still empty, the cluster has simply lost its quorum.
	wereRefilled := slices.ContainsFunc(replaced, ObservedAgent.hasData)
	if len(v.sides) != 1 || !wereRefilled || len(voters)-len(replaced) >= quorum(len(voters)) {
		return nil
	}

	cause := fmt.Sprintf("%s came back empty at %s, and raft still lists the old node %s there",
		labels(replaced), byCount(len(replaced), "its old address", "their old addresses"), byCount(len(replaced), "ID", "IDs"))
	down := where(voters, ObservedAgent.isDown)
	if v.surelyLeaderless() {
		return v.adviseRecovery(stalePeers(cause), down, confirm(60))
	}
	votersToCome := len(voters) + len(v.voterHealth().awaitingVote)
	if canSpareAVoter := votersToCome > quorum(votersToCome); !canSpareAVoter {
		return v.removeOldID(replaced[0], cause)
	}
	f := finding.Fail(finding.NoFaultTolerance,
		"The leader replaces the IDs by itself, about one a minute. Stop no server meanwhile.", "%s", cause)
	return conclude(f.About(subject(replaced)), bringBack(down), confirm(60))
}

// removeOldID does what a leader refuses to do where it has no voter to spare. Consul 1.7 does it all the same.
func (v view) removeOldID(replaced ObservedAgent, cause string) []Conclusion {
	f := finding.Fail(finding.NoFaultTolerance, "With two voters, the leader may never replace it. Stop no server meanwhile.", "%s", cause)
	removePeer := consul("operator", "raft", "remove-peer", "-id="+v.idAt(replaced.RaftAddr))
	return conclude(f.About(subject([]ObservedAgent{replaced})),
		confirm(15),
		do(Command, "remove the old ID from raft. The leader then adds the new one, within a minute.", removePeer).withToken().on(v.self),
		awaitVote.on(replaced))
}
