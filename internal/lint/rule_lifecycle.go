package lint

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/lint/launch"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// ephemeralServerData finds a server whose data directory is lost with its container.
func ephemeralServerData(m *member) []finding.Finding {
	dir := m.Config.DataDir
	if !m.isServer() || dir.V == "" || dir.Unknown {
		return nil
	}
	mount, found := m.launch.Files.MountOf(dir.V)
	if !found {
		mount.Ephemeral = "no volume"
		mount.At = m.placeOf(dir.Source, "data_dir")
	}
	if mount.Ephemeral == "" {
		return nil
	}
	return one(m.at(mount.At, finding.Warn(finding.EphemeralServerData,
		"Mount a persistent volume there: a volumeClaimTemplate, or a named volume in Compose.",
		"the server's data directory %s is on %s, so the cluster's data is lost if the servers are replaced together",
		dir.V, mount.Ephemeral)))
}

// unsafeRollout finds servers whose rolling update does not wait until each is a voter again.
func unsafeRollout(m *member) []finding.Finding {
	if !m.isServer() || !m.isReplicated() || !m.workload.RollsOnReady {
		return nil
	}
	ready := readinessOf(m.workload)
	if ready.needsVote {
		return nil
	}
	return one(m.at(cmp.Or(ready.at, m.workload.At), finding.Warn(finding.UnsafeRollout,
		"Make `consul-init probe --voter` the readiness probe, or set minReadySeconds: 30.",
		"a server counts as ready before it votes, so a rollout can stop the next one too early and lose the quorum")))
}

// unboundedLeave finds a preStop hook that runs `consul leave` with no time limit.
func unboundedLeave(m *member) (findings []finding.Finding) {
	isPlainLeave := func(call launch.Call) bool {
		return !call.Bounded && len(call.Words) > 1 && path.Base(call.Words[0]) == "consul" && call.Words[1] == "leave"
	}
	hint := leaveHint(m)
	for _, c := range m.workload.Containers {
		for _, hook := range c.PreStop {
			if slices.ContainsFunc(launch.Hook(c, hook), isPlainLeave) {
				findings = append(findings, m.at(hook.At, finding.Warn(finding.UnboundedLeave, hint,
					"`consul leave` has no time limit, so a stuck agent uses up the grace period and is then killed")))
			}
		}
	}
	return findings
}

func leaveHint(m *member) string {
	if m.isServer() {
		seconds := secondsToLeave(25, m.workload.Grace)
		return fmt.Sprintf("Use `consul-init leave --server --timeout=%ds`, or drop the hook.", seconds)
	}
	seconds := secondsToLeave(10, m.workload.Grace)
	return fmt.Sprintf("Use `consul-init leave --timeout=%[1]ds`, or put `timeout %[1]d` in front.", seconds)
}

// secondsToLeave keeps a sixth of the grace period for the agent to stop in.
func secondsToLeave(usual int, grace time.Duration) int {
	if grace <= 0 {
		return usual
	}
	return max(1, min(usual, int(grace.Seconds())*5/6))
}
