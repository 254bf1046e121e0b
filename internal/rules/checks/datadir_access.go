package checks

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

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
