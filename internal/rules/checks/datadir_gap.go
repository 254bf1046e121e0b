package checks

import (
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// missingSnapshot finds a log that was compacted into a snapshot which is gone.
func missingSnapshot(l agent.Local) []finding.Finding {
	disk := l.Disk.V
	if disk.LogGap == (raftlog.Gap{}) || disk.Snapshots.Damaged != "" {
		return nil
	}
	dir := l.Config.DataDir
	return one(finding.Fail(finding.RaftSnapshotMissing,
		"Put the snapshots back, if you have them. Else, if the other servers have a leader, "+
			"move raft/ away and let them refill it. If there are none, keep a copy of raft/, start empty, "+
			"and run `consul snapshot restore` with your latest backup.",
		"raft entries %d to %d are neither in the log nor in a snapshot in %s, so Consul will not start",
		disk.LogGap.First, disk.LogGap.Last, raftlog.SnapshotDir(dir.V)).From(dir.Source))
}
