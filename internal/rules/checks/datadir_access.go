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

// dataDirAccess finds a data directory that the agent's user cannot use.
func dataDirAccess(l agent.Local) []finding.Finding {
	dir := l.Config.DataDir
	disk := l.Disk.V
	if disk.Blocked != nil {
		return one(accessFailure(*disk.Blocked, l.UID).From(dir.Source))
	}

	preparesAsRoot := l.Request.StartsLater && l.UID == 0
	if preparesAsRoot && disk.Info != nil && isRootsOpenVolume(disk.Info) {
		return one(finding.Warn(finding.DataDirRootOnly, "Run the initContainer as the agent's user, or set fsGroup.",
			"%s belongs to root and root's group, so an agent that is not root cannot read what root writes there",
			dir.V).From(dir.Source))
	}
	return nil
}

// isRootsOpenVolume is true of a directory that anyone may write, and whose owner and group
// are root's. Kubernetes makes an emptyDir so, and its owner tells nothing of the agent's user.
func isRootsOpenVolume(dir fs.FileInfo) bool {
	const othersMayWrite = 0o002
	if dir.Mode()&othersMayWrite == 0 {
		return false
	}
	uid, gid := safefile.Owner(dir)
	return uid == 0 && gid == 0
}

func accessFailure(b agent.Blocked, uid int) finding.Finding {
	const code = finding.DataDirUnwritable
	switch {
	case errors.Is(b.Err, syscall.ENOTDIR):
		return finding.Fail(code, "Move it away, or choose another data directory.", "%s is not a directory", b.Path)
	case errors.Is(b.Err, syscall.EROFS):
		return finding.Fail(code, "Mount a writable volume there.", "%s is on a read-only file system", b.Path)
	case b.Info == nil || !errors.Is(b.Err, fs.ErrPermission):
		return finding.Fail(code, "Choose another data directory.", "%s cannot be used: %v", b.Path, b.Err)
	}

	hint := fmt.Sprintf("Run chown -R %d on the data directory and let its owner write. "+
		"In Kubernetes, set the pod's securityContext.fsGroup.", uid)
	return finding.Fail(code, hint, "%s, so the agent, as uid %d, cannot use it", describeOwnership(b), uid)
}

func describeOwnership(b agent.Blocked) string {
	uid, gid := safefile.Owner(b.Info)
	owner := fmt.Sprintf("uid %d", uid)
	if uid == 0 {
		owner = "root (uid 0)"
	}
	return fmt.Sprintf("%s belongs to %s and gid %d with mode %04o", b.Path, owner, gid, b.Info.Mode().Perm())
}

// dataDirInUse finds a data directory that another agent holds, or a raft log that cannot be opened.
func dataDirInUse(l agent.Local) []finding.Finding {
	const hint = "Stop that agent first, or give each agent a data directory of its own."
	dir := l.Config.DataDir
	disk := l.Disk.V
	raftErr := disk.RaftState.Err

	switch {
	case l.AlreadyRunning():
		return nil // this very agent holds it, and a restart frees it
	case disk.RaftLocked():
		return one(finding.Fail(finding.DataDirInUse, hint,
			"%s is in use by a running agent (%v)", dir.V, raftErr).From(dir.Source))
	case disk.SnapshotOpen:
		// Two clients can share a directory if neither takes its ID from there.
		takesIDFromDir := l.Config.NodeID.V == ""
		return one(finding.Warn(finding.DataDirInUse, hint,
			"%s is in use by a running agent", dir.V).From(dir.Source).FatalIf(takesIDFromDir))
	case raftErr != nil && !errors.Is(raftErr, fs.ErrPermission):
		return one(finding.Warn(finding.RaftUnreadable,
			"If Consul cannot open it either and the other servers are healthy, move raft/ away and let them refill it.",
			"the raft log cannot be read (%v), so the server is taken to have raft state", raftErr).From(dir.Source))
	}
	return nil
}
