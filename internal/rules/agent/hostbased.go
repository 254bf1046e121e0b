package agent

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/nodeid"
)

// replacesHostID is true where plain Consul would take its ID from the host, and so come back
// as its former self. To do as well, this agent must first see a member list.
func (f Facts) replacesHostID() bool {
	hasID := f.Config.NodeID.V != "" || f.Disk.V.ID.V.ID != ""
	return !hasID && !f.Config.DisableHostNodeID.V && f.Request.NodeIDMode != nodeid.ModeOff
}

// MayKeepHostBasedID reports whether the ID is left to Consul if the cluster turns out to know the agent by its host-based one.
func (f Facts) MayKeepHostBasedID() bool {
	return f.replacesHostID() && f.Request.NodeIDMode == nodeid.ModeAuto && f.HostBasedID != ""
}

// keepsHostBasedID reports whether the cluster has that ID at the agent's own address, and nowhere else.
// An agent at another address may be a namesake on a host with the same ID.
func (f Facts) keepsHostBasedID(survey Survey) bool {
	isOthers := func(m gossip.Member) bool {
		return m.ID() == f.HostBasedID && !strings.EqualFold(m.Name, f.Config.NodeName.V)
	}
	former := survey.Namesake
	switch {
	case !f.MayKeepHostBasedID() || slices.ContainsFunc(survey.List.V.Members, isOthers):
		return false
	case f.Config.Server.V && !survey.InRaft.Exists:
		// The rule for empty disks has counted this server by its address. The ID must not give it a vote that the address does not.
		return false
	case former == nil:
		// Gossip forgets a dead server when all others restart, and raft does not.
		return survey.InRaft.ID == f.HostBasedID
	}
	return former.ID() == f.HostBasedID && f.IsVacant(former.Addr) && former.IsServer() == f.Config.Server.V
}
