package bootstrap

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/consul-init/consul-init/internal/datadir"
	"github.com/consul-init/consul-init/internal/safefile"
	"github.com/consul-init/consul-init/nodeid"
)

func dataDirFindings(a *agent) []Finding {
	dir := a.config.DataDir
	switch {
	case dir.V == "" && a.config.Incomplete():
		return []Finding{skip("could not check: the config could not be read")}
	case dir.V == "":
		return []Finding{fail("Give -data-dir, or data_dir in a config file.", "a data directory is required, and none is set").from(dir.Source)}
	case a.opts.Offline:
		return []Finding{skip("%s was not looked at", dir.V).from("--offline")}
	}
	findings := slices.Concat(a.accessFindings(), a.keyringFileFindings(), a.inUseFindings(), a.recoveryFindings())
	if !datadir.Exists(dir.V) {
		return orElse(findings, ok("%s will be created", dir.V).from(dir.Source))
	}
	return orElse(findings, ok("%s is writable", dir.V).from(dir.Source))
}

// accessFindings looks at each file that Consul must write in order to start.
func (a *agent) accessFindings() []Finding {
	dir := a.config.DataDir
	needed := []string{datadir.SerfSnapshot(dir.V)}
	if a.config.Server.V {
		needed = append(needed, datadir.RaftDB(dir.V), filepath.Join(dir.V, "raft", "snapshots"))
	}
	if a.config.NodeID.V == "" && !datadir.Exists(nodeid.Path(dir.V)) {
		needed = append(needed, dir.V)
	}
	for _, path := range needed {
		if f, found := unwritable(path); found {
			return []Finding{f.from(dir.Source)}
		}
	}
	if err := a.out.unwritable(); err != nil && a.purpose == forCheck {
		return []Finding{fail(err.Fix, "%s", err.Cause).from("--out")}
	}
	if info, err := os.Stat(dir.V); err == nil && a.purpose == forPrepare && os.Geteuid() == 0 && info.Mode()&0o002 != 0 {
		if uid, gid := safefile.Owner(info); uid == 0 && gid == 0 {
			return []Finding{warn("Run the initContainer as the agent's user, or set fsGroup.",
				"%s belongs to root and root's group, so an agent that is not root cannot read what root writes there", dir.V).from(dir.Source)}
		}
	}
	return nil
}

func unwritable(path string) (Finding, bool) {
	existing, info, err := safefile.NearestExisting(path)
	for err != nil && filepath.Dir(existing) != existing {
		// The fault lies with a parent that is closed to us, or is no directory.
		cause := err
		if existing, info, err = safefile.NearestExisting(filepath.Dir(existing)); err == nil {
			return accessFailure(existing, info, cause), true
		}
	}
	if err == nil {
		err = datadir.Writable(existing)
	}
	if err == nil {
		return Finding{}, false
	}
	return accessFailure(existing, info, err), true
}

func accessFailure(path string, info fs.FileInfo, err error) Finding {
	switch {
	case errors.Is(err, syscall.ENOTDIR):
		return fail("Move it away, or choose another data directory.", "%s is not a directory", path)
	case errors.Is(err, syscall.EROFS):
		return fail("Mount a writable volume there.", "%s is on a read-only file system", path)
	case info == nil || !errors.Is(err, fs.ErrPermission):
		return fail("Choose another data directory.", "%s cannot be used: %v", path, err)
	}
	uid, gid := safefile.Owner(info)
	owner := fmt.Sprintf("uid %d", uid)
	if uid == 0 {
		owner = "root (uid 0)"
	}
	return fail(fmt.Sprintf("Run chown -R %d on the data directory and let its owner write; in Kubernetes, set the pod's securityContext.fsGroup.", os.Geteuid()),
		"%s belongs to %s and gid %d with mode %04o, so the agent, as uid %d, cannot write there", path, owner, gid, info.Mode().Perm(), os.Geteuid())
}

func (a *agent) keyringFileFindings() (findings []Finding) {
	c := a.config
	add := func(path string, err error) {
		if problem := keyProblem(err); problem != nil {
			findings = append(findings, fail(problem.Fix, "%s: %s", path, problem.Cause).from(path))
		} else if err != nil {
			findings = append(findings, fail("It must be a regular file that the agent's user can read.", "%v", err).from(path))
		}
	}
	add(datadir.LANKeyring(c.DataDir.V), a.disk.keyringErr)
	if c.Server.V && c.SerfWANPort.V > 0 && !c.DisableKeyringFile.V {
		_, err := datadir.ReadKeyring(datadir.WANKeyring(c.DataDir.V))
		add(datadir.WANKeyring(c.DataDir.V), err)
	}
	return findings
}

func (a *agent) inUseFindings() []Finding {
	const hint = "Stop that agent first, or give each agent a data directory of its own."
	dir := a.config.DataDir
	switch {
	case errors.Is(a.disk.raftErr, datadir.ErrLocked):
		return []Finding{fail(hint, "%s is in use by a running agent, which has locked raft/raft.db", dir.V).from(dir.Source)}
	case datadir.SnapshotInUse(dir.V):
		// Two clients can share a directory if neither takes its ID from there.
		return []Finding{warn(hint, "%s is in use by a running agent", dir.V).from(dir.Source).fatalIf(a.config.NodeID.V == "")}
	case a.disk.raftErr != nil && !errors.Is(a.disk.raftErr, fs.ErrPermission):
		return []Finding{warn("If Consul cannot open it either and the other servers are healthy, move raft/ away and let them refill it.",
			"raft.db cannot be read (%v), so the server is taken to have raft state", a.disk.raftErr).from(datadir.RaftDB(dir.V))}
	}
	return nil
}

func (a *agent) recoveryFindings() []Finding {
	dir := a.config.DataDir.V
	path := datadir.PeersJSON(dir)
	if !a.config.Server.V || !datadir.Exists(path) {
		return nil
	}
	if !datadir.HeedsPeersJSON(dir) {
		return []Finding{warn("To recover a cluster, start the server once, stop it, and write the file again.",
			"Consul will delete raft/peers.json unread, since raft/peers.info is missing").from(path)}
	}
	if !a.disk.raftState {
		return []Finding{fail("Remove it from this server: it recovers only servers that hold raft state.",
			"raft/peers.json asks for a recovery, but there is no raft state to recover").from(path)}
	}
	if err := datadir.ValidatePeersJSON(dir); err != nil {
		return []Finding{fail(`Write it as [{"id": "NODE-ID", "address": "IP:8300"}], one entry for each server.`,
			"raft/peers.json is invalid: %v", err).from(path)}
	}
	return nil
}
