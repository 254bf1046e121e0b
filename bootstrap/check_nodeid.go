package bootstrap

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/consul-init/consul-init/nodeid"
)

func nodeIDFindings(a *agent) []Finding { return []Finding{a.nodeIDFinding()} }

func (a *agent) nodeIDFinding() Finding {
	c, path := a.config, nodeid.Path(a.config.DataDir.V)
	choice := a.chooseID(a.disk.id)
	switch {
	case choice.Origin == nodeid.OriginConfig:
		return ok("%s is configured", choice.ID).from(c.NodeID.Source)
	case c.NodeID.V != "":
		return fail("Drop the setting and let consul-init choose an ID; a name goes in -node.",
			"node_id must be a UUID, in the form 55c9f142-274f-51a2-9aa3-52b87cae2e2a").from(c.NodeID.Source)
	case a.disk.idErr != nil:
		return fail(a.badIDFileHint(), "%v", a.disk.idErr).from(path)
	case choice.Origin == nodeid.OriginFile:
		return ok("%s is kept", choice.ID).from(path)
	case choice.Replaces != "":
		return warn("The old ID is kept as "+nodeid.BackupPath(c.DataDir.V, choice.Replaces)+". Leave the data directory out of disk images.",
			"the ID was written for node %s, so this disk is a clone: %s gets a new ID", a.disk.id.Name, c.NodeName.V).from(path)
	case choice.Origin == nodeid.OriginDerived:
		return ok("%s is derived from the name %s", choice.ID, c.NodeName.V)
	case choice.Origin == nodeid.OriginRandom:
		return ok("a random ID will be written")
	case a.disk.raftState:
		return warn(restoreServerID, "this server has raft state but no node-id file, so Consul will make a new ID").from(path)
	case c.Incomplete():
		return skip("could not check: the config could not be read")
	}
	return skip("left to Consul").from("--node-id-mode")
}

const restoreServerID = "Write this server's ID, which `consul operator raft list-peers` shows, into the file."

func (a *agent) badIDFileHint() string {
	switch {
	case errors.Is(a.disk.idErr, fs.ErrPermission):
		return "Let the agent's user read it and its directory: chown -R the data directory, or set fsGroup."
	case a.disk.raftState:
		return "Removing it is not safe: raft knows this server by its ID. " + restoreServerID
	}
	return "Removing it is safe: this agent has no raft state, and will get an ID again."
}

// liveIDFindings compares the agent with the members that a peer lists.
func liveIDFindings(a *agent) []Finding {
	if a.survey == nil {
		return nil
	}
	var findings []Finding
	if a.survey.Holder != nil {
		findings = append(findings, a.holderFinding())
	}
	choice := a.chooseID(a.disk.id)
	for _, member := range a.survey.Members {
		if !strings.EqualFold(member.Name, a.config.NodeName.V) {
			continue
		}
		if member.Alive && !a.network.IsSelf(member.Addr) {
			findings = append(findings, warn("If that is this agent's former self, Consul takes the new address in a minute or so. "+
				"If not, give one of them another -node.", "the name %s is alive at another address, %v", member.Name, member.Addr))
		} else if choice.ID != "" && !strings.EqualFold(member.ID, choice.ID) {
			findings = append(findings, warn("If Consul then logs that the name is reserved, stop this agent and write that ID into node-id.",
				"the name %s is still listed with another ID, %s", member.Name, member.ID))
		}
	}
	if a.survey.MembersErr != nil {
		return orElse(findings, skip("could not check the ID against the members: %v", a.survey.MembersErr))
	}
	return orElse(findings, ok("no other member holds this ID or name"))
}

func (a *agent) holderFinding() Finding {
	holder, name := a.survey.Holder, a.config.NodeName.V
	if !a.survey.HolderAnswers {
		return warn("If that is this agent under its former name, run `consul force-leave "+holder.Name+"`.",
			"member %s is listed with this agent's ID %s, but does not answer", holder.Name, holder.ID)
	}
	const cause = "%s has the same ID, %s, as the live member %s at %v"
	facts := []any{name, holder.ID, holder.Name, holder.Addr}
	dir := a.config.DataDir.V
	switch choice := a.chooseID(a.disk.id); {
	case choice.Origin == nodeid.OriginConfig:
		return fail("Give each agent a node_id of its own, or drop the setting.", cause, facts...).from(a.config.NodeID.Source)
	case choice.Origin == nodeid.OriginFile && a.disk.raftState:
		return fail("A server with raft state cannot change its ID. If this one is the clone, move its data directory away.",
			cause, facts...).from(nodeid.Path(dir))
	case choice.Origin == nodeid.OriginFile:
		return fail("Remove the file, or drop --node-id-mode off.", cause, facts...).from(nodeid.Path(dir))
	case choice.Replaces != "":
		return warn("It takes a random ID, and the old one is kept as "+nodeid.BackupPath(dir, choice.Replaces)+
			". Leave the data directory out of disk images.", cause, facts...).from(nodeid.Path(dir))
	}
	return warn("It takes a random ID instead.", cause, facts...)
}
