package agent

import (
	"cmp"
	"strings"

	"github.com/consul-init/consul-init/internal/gossip"
	"github.com/consul-init/consul-init/nodeid"
)

// Identity is the decision on the node ID. Its ID is empty if the choice is
// left to Consul, or depends on a name that is not known.
type Identity struct {
	nodeid.Choice
	// Holder is a member of another name with the ID that the agent had, or would have had.
	Holder *Sighting
}

// LikelyID returns the ID that the agent has or would derive, for which the members are searched.
func (f Facts) LikelyID() string {
	if id, err := nodeid.Parse(f.Config.NodeID.V); err == nil {
		return id
	}
	if stored := f.Disk.V.ID.V; stored.ID != "" && !f.Renamed() {
		return stored.ID
	}
	return nodeid.Derive(f.Config.Datacenter.V, f.Config.Partition.V, f.Config.NodeName.V)
}

// Renamed reports whether the stored ID was written for a client of another name.
func (f Facts) Renamed() bool {
	name := f.Disk.V.ID.V.Name
	return !f.Config.Server.V && name != "" && !strings.EqualFold(name, f.Config.NodeName.V) && f.Request.NodeIDMode != nodeid.ModeOff
}

func decideIdentity(l Local, p Peers) (identity Identity) {
	c, disk, survey := l.Config, l.Disk.V, p.Survey
	described := nodeid.Agent{
		Mode: l.Request.NodeIDMode, Datacenter: c.Datacenter.V, Partition: c.Partition.V, Name: c.NodeName.V,
		Server: c.Server.V, HasRaftState: disk.RaftState.V, WantsStableID: !c.DisableHostNodeID.V,
	}
	stored := disk.ID.V
	if c.NodeID.V != "" {
		var notID error
		if described.ConfiguredID, notID = nodeid.Parse(c.NodeID.V); notID != nil {
			return Identity{Choice: nodeid.Choice{Origin: nodeid.OriginConsul}}
		}
	}
	// A client that saw no member cannot rule a live namesake out. And after so long a
	// wait its former self has failed, so that any ID can have the name.
	blind := p.Waited >= ShortWait && (survey == nil || !survey.List.Known())
	if blind && !c.Server.V && cmp.Or(described.Mode, nodeid.ModeAuto) == nodeid.ModeAuto {
		described.Mode = nodeid.ModeRandom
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
			described.NamesakeLive, described.NamesakeGone = namesake.Answer == gossip.Present, namesake.Answer == gossip.Absent
		}
		if identity.Holder = survey.Holder; identity.Holder != nil && identity.Holder.Answer == gossip.Present && !l.Skips(CheckNodeID) {
			described.TakenID = identity.Holder.ID()
		}
	}
	identity.Choice = nodeid.Choose(described, stored)
	if identity.Origin == nodeid.OriginDerived && (c.NodeName.Unknown || c.Datacenter.Unknown || c.Partition.Unknown) {
		identity.ID = ""
	}
	return identity
}
