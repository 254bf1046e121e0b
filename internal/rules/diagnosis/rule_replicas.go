package diagnosis

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Replicas are the local server, and then those of its pool that follow its leader.
// An address in raft alone may have passed to a stranger.
func (c *Cluster) Replicas() (replicas []*ObservedAgent) {
	self := c.Agents[0]
	for i, a := range c.Agents {
		if self.leader().IsValid() && a.leader() == self.leader() && (i == 0 || self.knows(a)) {
			replicas = append(replicas, &c.Agents[i])
		}
	}
	return replicas
}

// contradicts is true if later, which is at least as far on, has an entry that earlier should have too.
func contradicts(earlier, later consulapi.KVPrint) bool {
	if earlier.Index > later.Index {
		return false
	}
	for entry, written := range later.Entries {
		if written <= earlier.Index && earlier.Entries[entry] != written {
			return true
		}
	}
	return false
}

// lacksWritesOf allows for writes between the readings, and for a log that lags.
func (a ObservedAgent) lacksWritesOf(other ObservedAgent) bool {
	// Its log was that long before the first reading, and the second still has no such write.
	if theirs := other.KV[0].Index; len(a.KV) > 1 && a.KV[0].Index == a.KV[1].Index && a.KV[1].Index < theirs && theirs <= a.Raft.LastIndex {
		return true
	}
	return slices.ContainsFunc(a.KV, func(ours consulapi.KVPrint) bool {
		return slices.ContainsFunc(other.KV, func(theirs consulapi.KVPrint) bool { return contradicts(ours, theirs) })
	})
}

// compareReplicas differ from the server that most agree with, or in a tie from the leader.
func (v view) compareReplicas() (differing, others []ObservedAgent) {
	read := where(v.servers, func(a ObservedAgent) bool { return len(a.KV) > 0 })
	if len(read) == 0 {
		return nil, nil
	}
	if i := slices.IndexFunc(read, func(a ObservedAgent) bool { return a.RaftAddr == v.leader }); i > 0 {
		read[0], read[i] = read[i], read[0]
	}
	conflicts := map[netip.AddrPort][]netip.AddrPort{}
	for i, a := range read {
		for _, b := range read[:i] {
			if a.lacksWritesOf(b) || b.lacksWritesOf(a) {
				conflicts[a.Addr], conflicts[b.Addr] = append(conflicts[a.Addr], b.Addr), append(conflicts[b.Addr], a.Addr)
			}
		}
	}
	model := slices.MinFunc(read, func(a, b ObservedAgent) int { return cmp.Compare(len(conflicts[a.Addr]), len(conflicts[b.Addr])) })
	isOdd := func(a ObservedAgent) bool { return slices.Contains(conflicts[model.Addr], a.Addr) }
	return where(read, isOdd), without(read, isOdd)
}

// differingReplicas finds a server whose log was overwritten while it ran. It keeps
// what it had applied, and skips the entries that took those places.
func differingReplicas(v view) []Conclusion {
	differing, others := v.compareReplicas()
	if len(differing) == 0 {
		return nil
	}
	f := finding.Warn(finding.ReplicasDiffer, "That happens when a server with an empty or restored disk votes for an older log. Restart no server before the snapshot is saved.",
		"the KV data of %s differs from that of %s, and may have writes that they have lost", labels(differing), names(others)).About(subject(differing))
	if len(v.votersNotFollowing()) > 0 || len(differing)+len(others) < len(v.voters()) {
		return conclude(f, say("Run doctor again once all servers follow the leader."))
	}
	// Unlike a stop, a leave gives up the vote, which an empty server must not have.
	leave := v.on(differing, v.withToken("make the agent leave."), consul("leave"))
	return conclude(f.FatalIf(true), askAgain(15),
		warnOfLoss("These steps keep the data of %s. What only %s had is then in the snapshot alone.", names(others), names(differing)),
		v.refill(differing, others, leave), v.awaitVote(differing...))
}
