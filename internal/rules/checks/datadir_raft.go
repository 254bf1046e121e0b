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
	disk := l.Disk.V
	if !disk.OnlyInWAL || disk.RaftLocked() {
		return nil
	}

	const startsEmpty = "the server would start empty: its state is in raft/wal, "
	dir := l.Config.DataDir
	version := l.Consul.Version
	backend := l.Config.RaftBackend.V
	defaultsToBoltDB := backend == "" && !defaultsToWAL(l) && !l.Config.Incomplete()

	switch {
	case version.Before(1, 15):
		return one(finding.Fail(finding.RaftStoreUnread, "Run the Consul that wrote it: 1.15 or later is needed.",
			startsEmpty+"which Consul %d.%d cannot read", version.Major, version.Minor).From(dir.Source))
	case disk.HasRaftDB:
		return one(finding.Fail(finding.RaftStoreUnread, "Move that file away: an older Consul has left it.",
			startsEmpty+"but Consul prefers %s, which holds none", raftlog.DB(dir.V)).From(dir.Source))
	case backend == "boltdb" || defaultsToBoltDB:
		return one(finding.Fail(finding.RaftStoreUnread, `Set raft_logstore { backend = "wal" }.`,
			startsEmpty+"but Consul is set to use raft.db").From(dir.Source))
	case !version.Known():
		return one(finding.Unchecked("that Consul is 1.15 or later, which raft/wal needs").From(dir.Source))
	}
	return nil
}

// defaultsToWAL is true from Consul 1.20 on. From 1.17 on, the experiment resource-apis has the same effect.
func defaultsToWAL(l agent.Local) bool {
	if l.Config.ResourceAPIs {
		return !l.Consul.Version.Before(1, 17)
	}
	return !l.Consul.Version.Before(1, 20)
}

// raftConfiguration tells of a log that opens, but does not show the server's cluster.
func raftConfiguration(l agent.Local) []finding.Finding {
	disk := l.Disk.V
	// dataDirInUse reports a log that does not open at all.
	if disk.RaftErr == nil || disk.RaftState.Err != nil {
		return nil
	}
	return one(finding.Warn(finding.RaftUnreadable,
		"Make sure that the join entries lead only to this server's own cluster. Run `consul-init doctor` once it is up.",
		"the raft configuration cannot be read, so this server's cluster may not be told from another: %v",
		disk.RaftErr).From(l.Config.DataDir.Source))
}

// raftSnapshot finds a snapshot that Consul cannot load.
func raftSnapshot(l agent.Local) []finding.Finding {
	snapshots := l.Disk.V.Snapshots
	if snapshots.Damaged == "" || l.Disk.V.RaftLocked() {
		return nil
	}
	f := finding.Warn(finding.RaftSnapshotDamaged,
		"If the other servers have a leader, move raft/ away and let them refill it. "+
			"If there are none, keep a copy of raft/, start empty, "+
			"and run `consul snapshot restore` with your latest backup.",
		"the raft snapshot %s is damaged, so Consul cannot load the data up to there", snapshots.Damaged)
	return one(f.From(l.Config.DataDir.Source).FatalIf(snapshots.Fatal))
}

// peersJSON judges raft/peers.json, with which an operator recovers a cluster that has lost its quorum.
func peersJSON(l agent.Local) []finding.Finding {
	path := datadir.PeersJSON(l.Config.DataDir.V)
	file := l.Disk.V.Recovery

	switch {
	case file == nil:
		return nil
	case !file.Heeded:
		return one(finding.Warn(finding.PeersJSONIgnored,
			"To recover a cluster, start the server once, stop it, and write the file again.",
			"Consul will delete raft/peers.json unread, since raft/peers.info is missing").From(path))
	case !l.Disk.V.RaftState.V:
		return one(finding.Fail(finding.PeersJSONInvalid,
			"Remove it from this server: it recovers only servers that hold raft state.",
			"raft/peers.json asks for a recovery, but there is no raft state to recover").From(path))
	case file.Invalid != nil:
		return one(finding.Fail(finding.PeersJSONInvalid,
			`Write it as [{"id": "NODE-ID", "address": "IP:8300"}], one entry for each server.`,
			"raft/peers.json is invalid: %v", file.Invalid).From(path))
	}
	return nil
}
