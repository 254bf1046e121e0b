package checks

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

func dataDir(l agent.Local) []finding.Finding {
	dir := l.Config.DataDir
	switch unknown := machine.AsUnknown(l.Disk.Err); {
	case dir.V == "" && l.Config.Incomplete():
		return one(configUnread())
	case dir.V == "":
		return one(finding.Fail(finding.DataDirMissing, "Give -data-dir, or data_dir in a config file.",
			"a data directory is required, and none is set").From(dir.Source))
	case unknown != nil:
		return one(notLookedAt(dir.V, unknown))
	case l.AlreadyRunning() && !l.Request.DryRun:
		return one(finding.Fail(finding.AgentRunning, "To judge a running agent, use `consul-init doctor`. To start another, give it a directory and ports of its own.",
			"the agent is already running: it holds %s and the serf port", dir.V).From(dir.Source))
	}
	findings := slices.Concat(access(l), keyringFiles(l), inUse(l), raftStore(l), raftSnapshot(l), recovery(l), lastSeen(l), asConfigDir(l))
	if l.Disk.V.Info == nil {
		return finding.OrElse(findings, finding.OK("%s will be created", dir.V).From(dir.Source))
	}
	if l.Replaces != 0 {
		return finding.OrElse(findings, finding.OK("%s is writable, for a restart of the agent with PID %d", dir.V, l.Replaces).From(dir.Source))
	}
	return finding.OrElse(findings, finding.OK("%s is writable", dir.V).From(dir.Source))
}

func access(l agent.Local) []finding.Finding {
	dir, disk := l.Config.DataDir, l.Disk.V
	if disk.Blocked != nil {
		return one(accessFailure(*disk.Blocked, l.UID).From(dir.Source))
	}
	if disk.Info != nil && l.Request.StartsLater && l.UID == 0 && disk.Info.Mode()&0o002 != 0 {
		if uid, gid := safefile.Owner(disk.Info); uid == 0 && gid == 0 {
			return one(finding.Warn(finding.DataDirRootOnly, "Run the initContainer as the agent's user, or set fsGroup.",
				"%s belongs to root and root's group, so an agent that is not root cannot read what root writes there", dir.V).From(dir.Source))
		}
	}
	return nil
}

func accessFailure(b agent.Blocked, user int) finding.Finding {
	const code = finding.DataDirUnwritable
	switch {
	case errors.Is(b.Err, syscall.ENOTDIR):
		return finding.Fail(code, "Move it away, or choose another data directory.", "%s is not a directory", b.Path)
	case errors.Is(b.Err, syscall.EROFS):
		return finding.Fail(code, "Mount a writable volume there.", "%s is on a read-only file system", b.Path)
	case b.Info == nil || !errors.Is(b.Err, fs.ErrPermission):
		return finding.Fail(code, "Choose another data directory.", "%s cannot be used: %v", b.Path, b.Err)
	}
	return finding.Fail(code,
		fmt.Sprintf("Run chown -R %d on the data directory and let its owner write; in Kubernetes, set the pod's securityContext.fsGroup.", user),
		"%s, so the agent, as uid %d, cannot use it", ownership(b), user)
}

func ownership(b agent.Blocked) string {
	uid, gid := safefile.Owner(b.Info)
	owner := fmt.Sprintf("uid %d", uid)
	if uid == 0 {
		owner = "root (uid 0)"
	}
	return fmt.Sprintf("%s belongs to %s and gid %d with mode %04o", b.Path, owner, gid, b.Info.Mode().Perm())
}

func keyringFiles(l agent.Local) (findings []finding.Finding) {
	judge := func(path string, ring agent.Fact[[]keyring.Key]) {
		if problem := agent.KeyProblem(ring.Err); problem != nil {
			findings = append(findings, finding.Fail(finding.KeyringDamaged, problem.Fix, "%s: %s", path, problem.Cause).From(path))
		} else if !ring.Known() {
			findings = append(findings, finding.Fail(finding.KeyringDamaged,
				"It must be a regular file that the agent's user can read.", "%v", ring.Err).From(path))
		}
	}
	judge(datadir.LANKeyring(l.Config.DataDir.V), l.Disk.V.Keyring)
	judge(datadir.WANKeyring(l.Config.DataDir.V), l.Disk.V.WANKeyring)
	return findings
}

func inUse(l agent.Local) []finding.Finding {
	const hint = "Stop that agent first, or give each agent a data directory of its own."
	dir, disk := l.Config.DataDir, l.Disk.V
	switch raftErr := disk.RaftState.Err; {
	case l.AlreadyRunning(): // a restart frees it
	case disk.RaftLocked():
		return one(finding.Fail(finding.DataDirInUse, hint, "%s is in use by a running agent (%v)", dir.V, raftErr).From(dir.Source))
	case disk.SnapshotOpen:
		// Two clients can share a directory if neither takes its ID from there.
		return one(finding.Warn(finding.DataDirInUse, hint, "%s is in use by a running agent", dir.V).From(dir.Source).FatalIf(l.Config.NodeID.V == ""))
	case raftErr != nil && !errors.Is(raftErr, fs.ErrPermission):
		return one(finding.Warn(finding.RaftUnreadable,
			"If Consul cannot open it either and the other servers are healthy, move raft/ away and let them refill it.",
			"the raft log cannot be read (%v), so the server is taken to have raft state", raftErr).From(dir.Source))
	}
	return nil
}

func recovery(l agent.Local) []finding.Finding {
	path := datadir.PeersJSON(l.Config.DataDir.V)
	switch file := l.Disk.V.Recovery; {
	case file == nil:
	case !file.Heeded:
		return one(finding.Warn(finding.PeersJSONIgnored, "To recover a cluster, start the server once, stop it, and write the file again.",
			"Consul will delete raft/peers.json unread, since raft/peers.info is missing").From(path))
	case !l.Disk.V.RaftState.V:
		return one(finding.Fail(finding.PeersJSONInvalid, "Remove it from this server: it recovers only servers that hold raft state.",
			"raft/peers.json asks for a recovery, but there is no raft state to recover").From(path))
	case file.Invalid != nil:
		return one(finding.Fail(finding.PeersJSONInvalid, `Write it as [{"id": "NODE-ID", "address": "IP:8300"}], one entry for each server.`,
			"raft/peers.json is invalid: %v", file.Invalid).From(path))
	}
	return nil
}

// lastSeen only warns: versions before 1.15 ignore the file.
func lastSeen(l agent.Local) []finding.Finding {
	path, seen, setting := datadir.ServerMetadata(l.Config.DataDir.V), l.Disk.V.LastSeen, l.Config.RejoinAgeMax
	limit, unreadable := time.ParseDuration(setting.V)
	switch age := l.Now.Sub(seen.V); {
	case !seen.Known():
		return one(finding.Warn(finding.ServerTooOld, "To start and keep the data, remove only that file: Consul writes it anew. Do not wipe the data directory.",
			"server_metadata.json cannot be used (%v), so a Consul that reads it will not start", seen.Err).From(path))
	case !seen.V.IsZero() && unreadable == nil && age > limit:
		return one(finding.Warn(finding.ServerTooOld,
			fmt.Sprintf("To start and keep the data, set server_rejoin_age_max = \"%dh\", or remove only that file. "+
				"Wipe the data directory, as Consul advises, only if the other servers have a leader without this one.", int(age.Hours())+24),
			"this server last ran on %s, longer ago than server_rejoin_age_max (%s), so a Consul that has that limit will not start", diagnosis.Date(seen.V), setting.V).From(path))
	}
	return nil
}

func asConfigDir(l agent.Local) []finding.Finding {
	if !l.Disk.V.IsConfigDir {
		return nil
	}
	return one(finding.Warn(finding.DataDirIsConfig, "Keep the config in a directory of its own.",
		"%s is also a -config-dir, so Consul will take the JSON files that it writes there, such as server_metadata.json, for config and die at a later start",
		l.Config.DataDir.V).From(l.Config.DataDir.Source))
}
