package checks

import (
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// raftStore stops a server that would not read the log that holds its state.
// Consul takes that for a first start, and bootstraps an empty cluster.
func raftStore(l agent.Local) []finding.Finding {
	disk, dir, backend, version := l.Disk.V, l.Config.DataDir, l.Config.RaftBackend, l.Consul.Version
	unread := func(hint, why string, args ...any) []finding.Finding {
		return one(finding.Fail(finding.RaftStoreUnread, hint, "the server would start empty: its state is in raft/wal, "+why, args...).From(dir.Source))
	}
	switch {
	case !disk.OnlyInWAL || disk.RaftLocked():
		return nil
	case version.Before(1, 15):
		return unread("Run the Consul that wrote it: 1.15 or later is needed.", "which Consul %d.%d cannot read", version.Major, version.Minor)
	case disk.HasRaftDB:
		return unread("Move that file away: an older Consul has left it.", "but Consul prefers %s, which holds none", raftlog.DB(dir.V))
	case backend.V == "boltdb", version.Before(1, 18) && backend.V == "" && !l.Config.Incomplete():
		return unread(`Set raft_logstore { backend = "wal" }.`, "but Consul is set to use raft.db")
	case !version.Known():
		return one(finding.Skip("could not check that Consul is 1.15 or later, which raft/wal needs").From(dir.Source))
	}
	return nil
}

func raftSnapshot(l agent.Local) []finding.Finding {
	found := l.Disk.V.Snapshots
	if found.Damaged == "" || l.Disk.V.RaftLocked() {
		return nil
	}
	return one(finding.Warn(finding.RaftSnapshotDamaged,
		"If the other servers have a leader, move raft/ away and let them refill it. If there are none, keep a copy of raft/, start empty, and run `consul snapshot restore` with your latest backup.",
		"the raft snapshot %s is damaged, so Consul cannot load the data up to there", found.Damaged).From(l.Config.DataDir.Source).FatalIf(found.Fatal))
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
