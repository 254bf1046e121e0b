package agent

import (
	"net/netip"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/nodeid"
)

// Identity is the decision on the node ID. Its ID is empty if it depends on a name or an address
// that is not known, and if it is left to Consul with no member list to show which it will be.
type Identity struct {
	nodeid.Choice
	// Holder is a member of another name with the ID that the agent had, or would have had.
	Holder *ProbedMember
}

// IsNew reports whether consul-init has just made the ID.
func (i Identity) IsNew() bool {
	return i.Origin == nodeid.OriginDerived || i.Origin == nodeid.OriginRandom
}

// ForeseenID returns the ID that the agent will run with. It is empty if that is random, or not known.
func (s Start) ForeseenID() string {
	switch s.Identity.Origin {
	case nodeid.OriginRandom:
		return ""
	case nodeid.OriginConsul:
		return s.HostBasedID
	default:
		return s.Identity.ID
	}
}

// LikelyID returns the ID that the agent has or would derive, for which the members are searched.
func (f Facts) LikelyID() string {
	if id, err := nodeid.Parse(f.Config.NodeID.V); err == nil {
		return id
	}
	if stored := f.Disk.V.ID.V; stored.ID != "" && !f.Renamed() {
		return stored.ID
	}
	return f.forNodeID().Derived()
}

// Renamed reports whether the stored ID was written for a client of another name.
func (f Facts) Renamed() bool {
	if f.Config.Server.V || f.Request.NodeIDMode == nodeid.ModeOff {
		return false
	}
	storedFor := f.Disk.V.ID.V.Name
	return storedFor != "" && !strings.EqualFold(storedFor, f.Config.NodeName.V)
}

// forNodeID describes the agent to package nodeid.
func (f Facts) forNodeID() nodeid.Agent {
	c := f.Config
	return nodeid.Agent{
		Mode:          f.Request.NodeIDMode,
		Datacenter:    c.Datacenter.V,
		Partition:     c.Partition.V,
		Name:          c.NodeName.V,
		Addr:          f.Network.Member(),
		BootID:        f.BootID,
		RandomID:      f.RandomID,
		Server:        c.Server.V,
		HasRaftState:  f.Disk.V.RaftState.V,
		WantsStableID: !c.DisableHostNodeID.V,
	}
}

func decideIdentity(l Local, p Peers) Identity {
	c := l.Config
	described := l.forNodeID()
	if c.NodeID.V != "" {
		id, err := nodeid.Parse(c.NodeID.V)
		if err != nil {
			return Identity{Choice: nodeid.Choice{Origin: nodeid.OriginConsul}}
		}
		described.ConfiguredID = id
	}
	// What could not be read is never replaced.
	if l.HandsOff() || !l.Disk.V.ID.Known() || c.Incomplete() {
		described.Mode = nodeid.ModeOff
	}
	stored := l.Disk.V.ID.V
	if l.PassThrough {
		stored = nodeid.Stored{}
	}

	if described.Mode != nodeid.ModeOff && p.Survey != nil && l.keepsHostBasedID(*p.Survey) {
		return Identity{Choice: nodeid.Choice{ID: l.HostBasedID, Origin: nodeid.OriginConsul}}
	}

	var holder *ProbedMember
	if p.Survey != nil {
		holder = p.Survey.Holder
		described = l.withRivals(described, *p.Survey)
	}

	// The agent will have an address where it runs, so the choice is made as if it had one.
	addrUnknown := !l.Network.Known && described.Mode != nodeid.ModeDerive
	if addrUnknown {
		described.Addr = netip.AddrPortFrom(netip.IPv4Unspecified(), 0)
	}
	choice := nodeid.Choose(described, stored)
	inputsUnknown := addrUnknown || c.NodeName.Unknown || c.Datacenter.Unknown || c.Partition.Unknown
	if choice.Origin == nodeid.OriginDerived && inputsUnknown {
		choice.ID = ""
	}
	return Identity{Choice: choice, Holder: holder}
}

// withRivals adds the members that hold the agent's name or ID.
func (l Local) withRivals(described nodeid.Agent, survey Survey) nodeid.Agent {
	if namesake := survey.Namesake; namesake != nil {
		described.NamesakeID, _ = nodeid.Parse(namesake.ID())
		described.NamesakeLive = namesake.Presence == gossip.Present
		// Raft may still know a dead server by its ID, so a client never takes that.
		mayTakeItsID := l.Config.Server.V || !namesake.IsServer()
		described.NamesakeGone = l.isGone(*namesake) && mayTakeItsID
	}
	holder := survey.Holder
	if holder != nil && holder.Presence == gossip.Present && !l.Skips(CheckNodeID) {
		described.TakenID = holder.ID()
	}
	return described
}
