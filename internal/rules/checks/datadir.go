package checks

import (
	"fmt"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/keyring"
)

// dataDir judges the data directory, and the state that Consul will load from it.
func dataDir(l agent.Local) []finding.Finding {
	dir := l.Config.DataDir
	unknown := machine.AsUnknown(l.Disk.Err)

	switch {
	case dir.V == "" && l.Config.Incomplete():
		return one(configUnread())
	case dir.V == "" && len(l.Config.Ignored) > 0:
		file := l.Config.Ignored[0]
		return one(finding.Fail(finding.DataDirMissing, hintForExtension,
			"a data directory is required, and none is set: Consul does not read %s, for its extension",
			secret.ShowPath(file.V)).From(file.Source))
	case dir.V == "":
		return one(finding.Fail(finding.DataDirMissing, "Give -data-dir, or data_dir in a config file.",
			"a data directory is required, and none is set").From(dir.Source))
	case unknown != nil:
		return one(hostNotSeen(l, "%s %s", secret.ShowPath(dir.V), unknown.Why).From(unknown.Source))
	case l.AlreadyRunning() && !l.Request.DryRun:
		return one(finding.Fail(finding.AgentRunning,
			"To judge a running agent, use `consul-init doctor`. "+
				"To start another, give it a directory and ports of its own.",
			"the agent is already running: it holds %s and the serf port", dir.V).From(dir.Source))
	}

	findings := slices.Concat(
		dataDirAccess(l),
		keyringFile(datadir.LANKeyring(dir.V), l.Disk.V.Keyring),
		keyringFile(datadir.WANKeyring(dir.V), l.Disk.V.WANKeyring),
		dataDirInUse(l),
		raftStore(l),
		raftConfiguration(l),
		raftSnapshot(l),
		missingSnapshot(l),
		peersJSON(l),
		serverMetadata(l),
		dataDirAsConfigDir(l),
	)
	return finding.OrElse(findings, dataDirSummary(l).From(dir.Source))
}

func dataDirSummary(l agent.Local) finding.Finding {
	dir := l.Config.DataDir.V
	switch {
	case l.Disk.V.Info == nil:
		return finding.OK("%s does not exist yet, and can be created", dir)
	case l.Replaces != 0:
		return finding.OK("%s is writable, for a restart of the agent with PID %d", dir, l.Replaces)
	}
	return finding.OK("%s is writable", dir)
}

// keyringFile finds a keyring that Consul could not load.
func keyringFile(path string, ring agent.Fact[[]keyring.Key]) []finding.Finding {
	problem := agent.KeyProblem(ring.Err)
	switch {
	case problem != nil:
		return one(finding.Fail(finding.KeyringDamaged, problem.Fix, "%s: %s", path, problem.Cause).From(path))
	case !ring.Known():
		return one(finding.Fail(finding.KeyringDamaged,
			"It must be a regular file that the agent's user can read.", "%v", ring.Err).From(path))
	}
	return nil
}

// serverMetadata finds a server that Consul would refuse as away for too long.
// It only warns, since versions before 1.15 ignore server_metadata.json.
func serverMetadata(l agent.Local) []finding.Finding {
	path := datadir.ServerMetadata(l.Config.DataDir.V)
	lastSeen := l.Disk.V.LastSeen
	if !lastSeen.Known() {
		return one(finding.Warn(finding.ServerTooOld,
			"To start and keep the data, remove only that file: Consul writes it anew. Do not wipe the data directory.",
			"server_metadata.json cannot be used (%v), so a Consul that reads it will not start", lastSeen.Err).From(path))
	}

	age := l.Now.Sub(lastSeen.V)
	limit, err := time.ParseDuration(l.Config.RejoinAgeMax.V)
	if err != nil || lastSeen.V.IsZero() || age <= limit {
		return nil
	}

	enoughHours := int(age.Hours()) + 24
	hint := fmt.Sprintf("To start and keep the data, set server_rejoin_age_max = \"%dh\", or remove only that file. "+
		"Wipe the data directory, as Consul advises, only if the other servers have a leader without this one.",
		enoughHours)
	return one(finding.Warn(finding.ServerTooOld, hint,
		"this server last ran on %s, longer ago than server_rejoin_age_max (%s), "+
			"so a Consul that has that limit will not start",
		diagnosis.Date(lastSeen.V), l.Config.RejoinAgeMax.V).From(path))
}

func dataDirAsConfigDir(l agent.Local) []finding.Finding {
	if !l.Disk.V.IsConfigDir {
		return nil
	}
	dir := l.Config.DataDir
	return one(finding.Warn(finding.DataDirIsConfig, "Keep the config in a directory of its own.",
		"%s is also a -config-dir, so Consul will take the JSON files that it writes there, "+
			"such as server_metadata.json, for config and die at a later start", dir.V).From(dir.Source))
}
