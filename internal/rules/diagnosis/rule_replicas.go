package diagnosis

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// ServersToCompare returns the servers whose KV data is compared: the local server, and then those in its member list
// that follow its leader. An address that only raft lists may have passed to another cluster's server.
func (c *Cluster) ServersToCompare() []*ObservedAgent {
	self := c.Agents[0]
	if !self.leader().IsValid() {
		return nil
	}

	var replicas []*ObservedAgent
	for i, a := range c.Agents {
		inPool := i == 0 || self.knows(a)
		if inPool && a.leader() == self.leader() {
			replicas = append(replicas, &c.Agents[i])
		}
	}
	return replicas
}

// contradicts is true if two readings cannot be of one log: later, which is at least as far on,
// has an entry that was written before the earlier reading, and is not in it.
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

// lacksWritesOf is true if a's store misses a write that it should have applied, and other has.
// Writes between the readings do not count, and nor does a log that lags.
func (a ObservedAgent) lacksWritesOf(other ObservedAgent) bool {
	// The other's last write was in a's log before a's first reading, and a's second still does not show it.
	theirLastWrite := other.KV[0].Index
	unchanged := len(a.KV) > 1 && a.KV[0].Index == a.KV[1].Index
	if unchanged && a.KV[1].Index < theirLastWrite && theirLastWrite <= a.Raft.LastIndex {
		return true
	}

	for _, ours := range a.KV {
		for _, theirs := range other.KV {
			if contradicts(ours, theirs) {
				return true
			}
		}
	}
	return false
}

// compareReplicas divides the servers whose KV data was read by whether they differ from a reference.
// That is the server that most agree with, or in a tie the leader.
func (v view) compareReplicas() (differing, agreeing []ObservedAgent) {
	read := where(v.servers, func(a ObservedAgent) bool { return len(a.KV) > 0 })
	if len(read) == 0 {
		return nil, nil
	}

	// The first wins a tie.
	leader := slices.IndexFunc(read, func(a ObservedAgent) bool { return a.RaftAddr == v.leader })
	if leader > 0 {
		read[0], read[leader] = read[leader], read[0]
	}

	conflicts := map[netip.AddrPort][]netip.AddrPort{}
	for i, a := range read {
		for _, b := range read[:i] {
			if a.lacksWritesOf(b) || b.lacksWritesOf(a) {
				conflicts[a.Addr] = append(conflicts[a.Addr], b.Addr)
				conflicts[b.Addr] = append(conflicts[b.Addr], a.Addr)
			}
		}
	}

	reference := slices.MinFunc(read, func(a, b ObservedAgent) int {
		return cmp.Compare(len(conflicts[a.Addr]), len(conflicts[b.Addr]))
	})
	differs := func(a ObservedAgent) bool { return slices.Contains(conflicts[reference.Addr], a.Addr) }
	return where(read, differs), without(read, differs)
}

// differingReplicas finds a server whose log was overwritten while it ran. It keeps
// what it had applied, and skips the entries that took those places.
func differingReplicas(v view) []Conclusion {
	differing, agreeing := v.compareReplicas()
	if len(differing) == 0 {
		return nil
	}

	f := finding.Warn(finding.ReplicasDiffer,
		"That happens when a server with an empty or restored disk votes for an older log. "+
			"Restart no server before the snapshot is saved.",
		"the KV data of %s differs from that of %s, and may have writes that they have lost",
		labels(differing), names(agreeing))
	f = f.About(subject(differing))

	someAreUnread := len(differing)+len(agreeing) < len(v.voters())
	if someAreUnread || len(v.votersNotFollowing()) > 0 {
		return conclude(f, do(Ask, "Run doctor again once all servers follow the leader.").anywhere())
	}

	return v.keepOneReplica(f.FatalIf(true), differing, agreeing)
}

// keepOneReplica offers the data that most servers agree on, and that of each server which differs.
func (v view) keepOneReplica(f finding.Finding, differing, agreeing []ObservedAgent) []Conclusion {
	sides := [][]ObservedAgent{sortedByName(agreeing)}
	for _, a := range differing {
		sides = append(sides, []ObservedAgent{a})
	}
	describe := func(side []ObservedAgent) string {
		return fmt.Sprintf("%s (%s)", names(side), finding.Counted(len(side[0].KV[0].Entries), "key"))
	}
	kept, chosen := v.chosen(sides)
	if !chosen {
		return v.letOperatorChoose(f, sides, describe)
	}

	if kept[0].is(sides[0][0]) {
		return conclude(f,
			confirm(15),
			warnOfLoss("These steps keep the data of %s. What only %s had is then in the snapshot alone.",
				names(kept), names(differing)),
			// Unlike a stop, a leave gives up the vote, which an empty server must not have.
			v.refill(differing, kept, leave))
	}

	// Emptied servers would be refilled by the leader, which may be on either side.
	restore := do(Restore, "restore its snapshot, which replaces the data of every server.", restoreSnapshot(replicaSnapshot))
	return conclude(f,
		warnOfLoss("This keeps the data of %s, and drops all other writes, also those made since its snapshot.", names(kept)),
		restore.withToken().on(kept...))
}

// KVDiffers reports whether the readings show servers with different KV data.
func (c Cluster) KVDiffers() bool {
	differing, _ := newView(c).compareReplicas()
	return len(differing) > 0
}
