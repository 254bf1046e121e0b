package bootstrap

import "github.com/consul-init/consul-init/nodeid"

// identity describes the agent to package nodeid, before any peer is asked.
func (a *agent) identity() nodeid.Agent {
	c := a.config
	identity := nodeid.Agent{
		Mode: a.opts.NodeIDMode, Datacenter: c.Datacenter.V, Partition: c.Partition.V, Name: c.NodeName.V,
		Server: c.Server.V, HasRaftState: a.disk.raftState, WantsStableID: !c.DisableHostNodeID.V,
	}
	var badID error
	if c.NodeID.V != "" {
		identity.ConfiguredID, badID = nodeid.Parse(c.NodeID.V)
	}
	// What could not be read is never replaced.
	if a.handsOff() || badID != nil || a.disk.idErr != nil || c.Incomplete() {
		identity.Mode = nodeid.ModeOff
	}
	return identity
}

// chooseID takes stored afresh, since it may have changed during the wait.
func (a *agent) chooseID(stored nodeid.Stored) nodeid.Choice {
	identity := a.identity()
	if a.survey != nil && a.survey.HolderAnswers && !a.skips(checkNodeID) {
		identity.TakenID, _ = nodeid.Parse(a.survey.Holder.ID)
	}
	return nodeid.Choose(identity, stored)
}
