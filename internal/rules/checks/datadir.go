package checks

import (
	"fmt"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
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
