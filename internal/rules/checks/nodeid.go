package checks

import (
	"errors"
	"io/fs"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/nodeid"
)

const restoreServerIDHint = "Write this server's ID, which `consul operator raft list-peers` shows, into the file."

// storedID finds an ID that Consul would die on, in the config or else in the data directory.
func storedID(l agent.Local) []finding.Finding {
	if l.Config.NodeID.V != "" {
		return invalidIDSetting(l.Config.NodeID)
	}
	return invalidIDFile(l)
}

func invalidIDSetting(setting agentconfig.Value[string]) []finding.Finding {
	_, err := nodeid.Parse(setting.V)
	if err == nil || setting.Unknown {
		return nil
	}
	return one(finding.Fail(finding.IDInvalid,
		"Drop the setting and let consul-init choose an ID; a name goes in -node.",
		"node_id must be a UUID, in the form 55c9f142-274f-51a2-9aa3-52b87cae2e2a").From(setting.Source))
}

func invalidIDFile(l agent.Local) []finding.Finding {
	disk := l.Disk.V
	if disk.ID.Known() {
		return nil
	}

	var hint string
	switch {
	case errors.Is(disk.ID.Err, fs.ErrPermission):
		hint = "Let the agent's user read it and its directory: chown -R the data directory. In Kubernetes, set fsGroup."
	case disk.RaftState.V:
		hint = "Removing it is not safe: raft knows this server by its ID. " + restoreServerIDHint
	default:
		hint = "Removing it is safe: this agent has no raft state, and will get an ID again."
	}
	return one(finding.Fail(finding.IDInvalid, hint, "%v", disk.ID.Err).From(nodeid.Path(l.Config.DataDir.V)))
}

// identity says which ID the agent gets, and whether a member holds that ID or its name.
func identity(s agent.Start) []finding.Finding {
	if len(storedID(s.Local)) > 0 {
		return nil // the ID is invalid, and that has been reported
	}
	return append(one(chosenID(s)), idAmongMembers(s)...)
}

func chosenID(s agent.Start) finding.Finding {
	c := s.Config
	id := s.Identity
	path := nodeid.Path(c.DataDir.V)

	switch {
	case c.NodeID.Unknown:
		return onlyItsHostKnows("node_id", c.NodeID.Source)
	case id.Origin == nodeid.OriginConfig:
		return finding.OK("the ID %s is configured", id.ID).From(c.NodeID.Source)
	case id.Origin == nodeid.OriginFile:
		return finding.OK("the ID %s is kept", id.ID).From(path)
	case id.Replaces != "" && s.Renamed():
		return renamedNode(s).From(path)
	case id.Origin == nodeid.OriginDerived:
		return derivedID(s)
	case id.Origin == nodeid.OriginRandom:
		return finding.OK("a random ID will be written")
	case id.ID != "":
		return finding.OK("the cluster knows this agent by Consul's host-based ID, %s, so Consul will make that again", id.ID)
	case s.Disk.V.RaftState.V:
		return finding.Warn(finding.IDMissing, restoreServerIDHint,
			"this server has raft state but no node-id file, so Consul will make a new ID").From(path)
	case c.Incomplete():
		return configUnread()
	}
	return finding.Skip("left to Consul").From("--node-id-mode")
}

func renamedNode(s agent.Start) finding.Finding {
	oldName := s.Disk.V.ID.V.Name
	hint := "The old ID is kept as " + oldIDBackup(s) +
		". If it was renamed, remove the old name with `" + forceLeaveCommand(oldName) +
		"`. If it was cloned, leave the data directory out of disk images."
	return finding.Warn(finding.IDRenamed, hint,
		"the ID was written for node %s, so the node was renamed or this disk is a clone: %s gets a new ID",
		oldName, s.Config.NodeName.V)
}

func derivedID(s agent.Start) finding.Finding {
	id := s.Identity.ID
	name := s.Config.NodeName.V

	switch {
	case id == "":
		return finding.Skip("the ID will be derived from what is known only where the agent runs")
	case s.Request.NodeIDMode == nodeid.ModeDerive:
		return finding.OK("the ID %s is derived from the name %s", id, name)
	}
	return finding.OK("the ID %s is derived from the name %s, the address %v and this boot", id, name, s.Network.Member())
}

// oldIDBackup returns the file that keeps the ID that the agent gives up.
func oldIDBackup(s agent.Start) string {
	return nodeid.BackupPath(s.Config.DataDir.V, s.Identity.Replaces)
}

func forceLeaveCommand(name string) string {
	return finding.ShellWords("consul", "force-leave", "-prune", name)
}
