package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/nodeid"
)

// ProbedMember is a listed member, and whether it runs.
type ProbedMember struct {
	gossip.Member
	Presence gossip.Presence
	// SettledLeader is the name of a leader that is known to have seen the entry, if any.
	SettledLeader string
}

// FormerSelf is how other members know a server from before its restart.
type FormerSelf struct {
	Addr netip.AddrPort
	ID   string
	// KnownTo are members that may still list it.
	KnownTo []netip.AddrPort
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

// AwaitsProof reports whether the handover must first wait for the cluster to give a silent namesake up.
func (s Start) AwaitsProof() bool {
	return s.Handover != nil && s.InTheWay().Presence == gossip.Silent
}

// WithNamesake settles the start anew, once the wait for proof has ended with this list and this namesake.
func (s Start) WithNamesake(list gossip.List, namesake *ProbedMember) Start {
	survey := *s.Peers.Survey
	survey.List.V = list
	survey.Namesake = namesake
	peers := s.Peers
	peers.Survey = &survey
	return Settle(s.Local, peers)
}

// FormerSelf is set for a server at a new address, so that the follow-up can finish its handover. The election
// may need it before that is made, and members that the gate did not ask may have been cut off from those that it did.
func (s Start) FormerSelf() FormerSelf {
	if !s.Config.Server.V || s.Request.NoHandover {
		return FormerSelf{}
	}
	namesake := s.InTheWay()
	switch {
	case namesake != nil && namesake.Presence == gossip.Present:
		return FormerSelf{}
	case namesake != nil && namesake.Addr != s.Network.Member():
		knownTo := slices.Concat([]netip.AddrPort{s.Peers.Survey.List.V.From}, s.LastRun().KnownTo)
		return FormerSelf{Addr: namesake.Addr, ID: namesake.ID(), KnownTo: knownTo}
	case s.HasMoved():
		return s.LastRun()
	}
	return FormerSelf{}
}

// MayFindNameHeld is true of an agent with a new ID. If it joins before a leader has seen its former self
// fail, the catalog keeps the name for the old ID, and Consul never frees it.
func (s Start) MayFindNameHeld() bool {
	namesake := s.Peers.namesake()
	isTaken := namesake != nil && namesake.Presence == gossip.Present
	return s.Identity.IsNew() && !s.Request.NoHandover && !isTaken
}

// LastRun is a server as its serf snapshot remembers it. It is zero for a client.
func (s Start) LastRun() FormerSelf {
	if !s.Config.Server.V {
		return FormerSelf{}
	}
	remembered := s.Disk.V.Remembered
	somePeers := remembered.Peers[:min(len(remembered.Peers), MostAsked)]
	return FormerSelf{Addr: remembered.Self, ID: s.LikelyID(), KnownTo: somePeers}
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
