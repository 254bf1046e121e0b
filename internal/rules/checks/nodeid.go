package checks

import (
	"errors"
	"io/fs"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/nodeid"
)

const restoreServerID = "Write this server's ID, which `consul operator raft list-peers` shows, into the file."

// storedID finds the IDs that Consul would die on.
func storedID(l agent.Local) []finding.Finding {
	configured, disk := l.Config.NodeID, l.Disk.V
	if configured.V != "" {
		if _, err := nodeid.Parse(configured.V); err == nil || configured.Unknown {
			return nil
		}
		return one(finding.Fail(finding.IDInvalid, "Drop the setting and let consul-init choose an ID; a name goes in -node.",
			"node_id must be a UUID, in the form 55c9f142-274f-51a2-9aa3-52b87cae2e2a").From(configured.Source))
	}
	hint := "Removing it is safe: this agent has no raft state, and will get an ID again."
	switch {
	case disk.ID.Known():
		return nil
	case errors.Is(disk.ID.Err, fs.ErrPermission):
		hint = "Let the agent's user read it and its directory: chown -R the data directory, or set fsGroup."
	case disk.RaftState.V:
		hint = "Removing it is not safe: raft knows this server by its ID. " + restoreServerID
	}
	return one(finding.Fail(finding.IDInvalid, hint, "%v", disk.ID.Err).From(nodeid.Path(l.Config.DataDir.V)))
}

// identity says which ID the agent gets, and how it stands among the members.
func identity(s agent.Start) []finding.Finding {
	if len(storedID(s.Local)) > 0 {
		return nil
	}
	return append(one(chosenID(s)), idAmongMembers(s)...)
}

func chosenID(s agent.Start) finding.Finding {
	c, id, stored := s.Config, s.Identity, s.Disk.V.ID.V
	path := nodeid.Path(c.DataDir.V)
	switch {
	case c.NodeID.Unknown:
		return onlyItsHostKnows("node_id", c.NodeID.Source)
	case id.Origin == nodeid.OriginConfig:
		return finding.OK("the ID %s is configured", id.ID).From(c.NodeID.Source)
	case id.Origin == nodeid.OriginFile:
		return finding.OK("the ID %s is kept", id.ID).From(path)
	case id.Replaces != "" && s.Renamed():
		return finding.Warn(finding.IDRenamed, "The old ID is kept as "+nodeid.BackupPath(c.DataDir.V, id.Replaces)+
			". If it was renamed, remove the old name with `"+forceLeave(stored.Name)+"`. If it was cloned, leave the data directory out of disk images.",
			"the ID was written for node %s, so the node was renamed or this disk is a clone: %s gets a new ID", stored.Name, c.NodeName.V).From(path)
	case id.Origin == nodeid.OriginDerived && id.ID == "":
		return finding.Skip("the ID will be derived from what is known only where the agent runs")
	case id.Origin == nodeid.OriginDerived && s.Request.NodeIDMode == nodeid.ModeDerive:
		return finding.OK("the ID %s is derived from the name %s", id.ID, c.NodeName.V)
	case id.Origin == nodeid.OriginDerived:
		return finding.OK("the ID %s is derived from the name %s, the address %v and this boot", id.ID, c.NodeName.V, s.Network.Member())
	case id.Origin == nodeid.OriginRandom:
		return finding.OK("a random ID will be written")
	case s.Disk.V.RaftState.V:
		return finding.Warn(finding.IDMissing, restoreServerID, "this server has raft state but no node-id file, so Consul will make a new ID").From(path)
	case c.Incomplete():
		return configUnread()
	}
	return finding.Skip("left to Consul").From("--node-id-mode")
}

func forceLeave(name string) string {
	return finding.ShellWords("consul", "force-leave", "-prune", name)
}
