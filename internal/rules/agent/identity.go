package agent

import (
	"net/netip"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/nodeid"
)

// Identity is the decision on the node ID. Its ID is empty if the choice is
// left to Consul, or depends on a name or an address that is not known.
type Identity struct {
	nodeid.Choice
	// Holder is a member of another name with the ID that the agent had, or would have had.
	Holder *ProbedMember
}

// LikelyID returns the ID that the agent has or would derive, for which the members are searched.
func (f Facts) LikelyID() string {
	if id, err := nodeid.Parse(f.Config.NodeID.V); err == nil {
		return id
	}
	if stored := f.Disk.V.ID.V; stored.ID != "" && !f.Renamed() {
		return stored.ID
	}
	return f.described().Derived()
}

// observeBootID returns nothing on a system that has none.
func observeBootID(disk machine.Files) string {
	id, _ := disk.ReadFile("/proc/sys/kernel/random/boot_id", 1<<10)
	return strings.TrimSpace(string(id))
}

func (f Facts) described() nodeid.Agent {
	c := f.Config
	return nodeid.Agent{
		Mode: f.Request.NodeIDMode, Datacenter: c.Datacenter.V, Partition: c.Partition.V, Name: c.NodeName.V, Addr: f.Network.Member(), BootID: f.BootID,
		Server: c.Server.V, HasRaftState: f.Disk.V.RaftState.V, WantsStableID: !c.DisableHostNodeID.V,
	}
}

// forgoesHostID is true where plain Consul would come back as its former self. With our ID, that takes a handover.
func (f Facts) forgoesHostID() bool {
	return !f.Config.DisableHostNodeID.V && f.Config.NodeID.V == "" && f.Disk.V.ID.V.ID == "" && f.Request.NodeIDMode != nodeid.ModeOff
}

// IsVacant reports whether addr is the agent's own, and nothing on this host serves it.
func (f Facts) IsVacant(addr netip.AddrPort) bool {
	return addr == f.Network.Member() && f.Ports.Known() && !f.Ports.V.IsBusy(f.Network.Serf)
}

// HasDataOf reports whether the data directory is that of m, or a copy of it.
// The ID alone does not show that, since it may be derived or configured.
func (f Facts) HasDataOf(m gossip.Member) bool {
	return f.Disk.V.Memory.Self == m.Addr && f.LikelyID() == m.ID()
}

// Probed takes a namesake's silence for proof only if this agent has its data directory.
func (f Facts) Probed(namesake gossip.Member, answer gossip.Presence) *ProbedMember {
	if answer == gossip.Silent && f.HasDataOf(namesake) {
		answer = gossip.Absent
	}
	return &ProbedMember{Member: namesake, Answer: answer}
}

// isGone counts silence too where a handover is wanted, which waits for proof and then decides again.
func (f Facts) isGone(namesake ProbedMember) bool {
	return namesake.Answer == gossip.Absent || namesake.Answer == gossip.Silent && !f.Request.NoHandover
}

// Renamed reports whether the stored ID was written for a client of another name.
func (f Facts) Renamed() bool {
	name := f.Disk.V.ID.V.Name
	return !f.Config.Server.V && name != "" && !strings.EqualFold(name, f.Config.NodeName.V) && f.Request.NodeIDMode != nodeid.ModeOff
}

func decideIdentity(l Local, p Peers) (identity Identity) {
	c, disk, survey := l.Config, l.Disk.V, p.Survey
	described, stored := l.described(), disk.ID.V
	if c.NodeID.V != "" {
		var notID error
		if described.ConfiguredID, notID = nodeid.Parse(c.NodeID.V); notID != nil {
			return Identity{Choice: nodeid.Choice{Origin: nodeid.OriginConsul}}
		}
	}
	// What could not be read is never replaced.
	if l.HandsOff() || !disk.ID.Known() || c.Incomplete() {
		described.Mode = nodeid.ModeOff
	}
	if l.PassThrough {
		stored = nodeid.Stored{}
	}
	if survey != nil {
		if namesake := survey.Namesake; namesake != nil {
			described.NamesakeID, _ = nodeid.Parse(namesake.ID())
			described.NamesakeLive = namesake.Answer == gossip.Present
			// Raft may still know a dead server by its ID.
			described.NamesakeGone = l.isGone(*namesake) && (c.Server.V || !namesake.IsServer())
		}
		if identity.Holder = survey.Holder; identity.Holder != nil && identity.Holder.Answer == gossip.Present && !l.Skips(CheckNodeID) {
			described.TakenID = identity.Holder.ID()
		}
	}
	addrUnknown := !l.Network.Known && described.Mode != nodeid.ModeDerive
	if addrUnknown {
		// It will have one where it runs.
		described.Addr = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	}
	identity.Choice = nodeid.Choose(described, stored)
	if identity.Origin == nodeid.OriginDerived && (addrUnknown || c.NodeName.Unknown || c.Datacenter.Unknown || c.Partition.Unknown) {
		identity.ID = ""
	}
	return identity
}
