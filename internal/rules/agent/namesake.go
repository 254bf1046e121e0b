package agent

import (
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/nodeid"
)

// ProbedMember is a listed member, and whether it runs.
type ProbedMember struct {
	gossip.Member
	Presence gossip.Presence
}

// Probed takes a namesake's silence for proof only if this agent has its data directory.
func (f Facts) Probed(namesake gossip.Member, presence gossip.Presence) *ProbedMember {
	if presence == gossip.Silent && f.HasDataOf(namesake) {
		presence = gossip.Absent
	}
	return &ProbedMember{Member: namesake, Presence: presence}
}

// IsVacant reports whether addr is the agent's own, and nothing on this host serves it.
func (f Facts) IsVacant(addr netip.AddrPort) bool {
	return addr == f.Network.Member() && f.Ports.Known() && !f.Ports.V.IsBusy(f.Network.Serf)
}

// HasDataOf reports whether the data directory is that of m, or a copy of it.
// The ID alone does not show that, since it may be derived or configured.
func (f Facts) HasDataOf(m gossip.Member) bool {
	return f.Disk.V.Remembered.Self == m.Addr && f.LikelyID() == m.ID()
}

// isGone counts silence too where a handover is wanted, since the handover first waits for proof.
func (f Facts) isGone(namesake ProbedMember) bool {
	if namesake.Presence == gossip.Silent {
		return !f.Request.NoHandover
	}
	return namesake.Presence == gossip.Absent
}

// InTheWay returns the namesake if Consul would refuse the agent because of it:
// it has not left, and has another address or another ID.
func (s Start) InTheWay() *ProbedMember {
	namesake := s.Peers.namesake()
	if namesake == nil || namesake.State == gossip.Left {
		return nil
	}
	if namesake.Addr == s.Network.Member() && s.keepsIDOf(namesake.Member) {
		return nil
	}
	return namesake
}

func (s Start) entryToHandOver() *gossip.Member {
	namesake := s.InTheWay()
	if namesake == nil || !s.isGone(*namesake) || s.Request.NoHandover {
		return nil
	}
	return &namesake.Member
}

func (s Start) departedEntry() *gossip.Member {
	if s.Config.Server.V || s.Request.NoHandover {
		return nil
	}
	namesake := s.Peers.namesake()
	if namesake == nil || namesake.State != gossip.Left || s.keepsIDOf(namesake.Member) {
		return nil
	}
	return &namesake.Member
}

// keepsIDOf is also true where the ID is not known, and so may be the old one.
func (s Start) keepsIDOf(old gossip.Member) bool {
	if old.ID() == s.Identity.ID {
		return true
	}
	return s.Identity.ID == "" && !s.consulDrawsID()
}

// consulDrawsID is true if Consul will make up a random ID, which no member can have.
func (s Start) consulDrawsID() bool {
	leftToConsul := s.Request.NodeIDMode == nodeid.ModeOff && s.Config.NodeID.V == ""
	return leftToConsul && s.Config.DisableHostNodeID.V && s.Disk.V.ID.Known()
}
