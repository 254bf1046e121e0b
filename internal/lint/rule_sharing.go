package lint

import (
	"fmt"
	"path"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// claims holds the first member that wants each thing which only one can have.
type claims map[string]*member

// claim claims what for m. It returns the member of another workload that claimed it first, if there is one.
func (c claims) claim(m *member, what string) *member {
	if c[what] == nil {
		c[what] = m
	}
	if c[what].workload.Subject == m.workload.Subject {
		return nil
	}
	return c[what]
}

// sharedDataDirs finds agents that share a data directory. It looks at all members that run
// together, and not at one cluster, since agents of different clusters can share a volume too.
func sharedDataDirs(members []*member) (findings []finding.Finding) {
	const fix = "Give each agent a volume of its own."
	const effect = "so they share one node ID, and a second server hangs"
	owners := claims{}
	for _, m := range members {
		dir := m.Config.DataDir
		mount, _ := m.launch.Files.MountOf(dir.V)
		if mount.Storage == "" || !m.surelyUsesDataDir() {
			continue
		}
		if m.isReplicated() {
			f := finding.Fail(finding.DataDirInUse, fix, "every replica has the same data directory, %s", effect)
			findings = append(findings, m.at(mount.At, f))
			continue
		}

		storage := path.Join(mount.Storage, strings.TrimPrefix(path.Clean(dir.V), mount.Path))
		owner := owners.claim(m, storage)
		if owner == nil {
			continue
		}
		// Services on the host's network may be those of several hosts, of which each starts its own.
		onOneHost := m.workload.Network.Attachment != workload.HostNetwork &&
			owner.workload.Network.Attachment != workload.HostNetwork
		f := finding.Warn(finding.DataDirInUse, fix, "%s has the same data directory, %s", owner.workload.Subject, effect)
		findings = append(findings, m.at(mount.At, f.FatalIf(onOneHost)))
	}
	return findings
}

// surelyUsesDataDir reports whether the agent is certain to run, with the data directory that the input shows.
func (m *member) surelyUsesDataDir() bool {
	dir := m.Config.DataDir
	runs := !m.PassThrough && !m.launch.Maybe && m.workload.Replicas != 0
	isKnown := dir.V != "" && !dir.Unknown
	mayBeOverridden := m.hasHiddenSettings() && !isFlag(dir.Source)
	return runs && isKnown && !mayBeOverridden
}

// sharedPorts finds containers that need the same port of one host, or of the interfaces that they share.
func sharedPorts(c *cluster) (findings []finding.Finding) {
	gossipPorts := claims{}
	hostPorts := claims{}
	for _, m := range c.all {
		if m.workload.Network.Attachment == workload.Bridged {
			findings = append(findings, claimGossipPort(m, gossipPorts)...)
			findings = append(findings, claimHostPorts(m, hostPorts)...)
		}
	}
	return findings
}

func claimGossipPort(m *member, owners claims) []finding.Finding {
	if !m.bindAddr().IsUnspecified() || m.hasHiddenSettings() {
		return nil
	}
	port := m.Config.SerfLANPort.V
	owner := owners.claim(m, fmt.Sprint(m.workload.Network.Stack, " ", port))
	if owner == nil {
		return nil
	}
	return one(m.at(m.workload.At, finding.Fail(finding.PortInUse,
		"Give each agent ports of its own, or a network_mode of its own.",
		"it shares its interfaces with %s, which gossips on port %d too", owner.workload.Subject, port)))
}

// claimHostPorts reports the first of m's published ports that another container publishes too.
func claimHostPorts(m *member, owners claims) []finding.Finding {
	network := m.workload.Network
	for _, port := range network.Published {
		owner := owners.claim(m, fmt.Sprint(port.HostIP, " ", port.Host, port.UDP))
		if owner == nil || port.Host <= 0 || owner.workload.Network.Stack == network.Stack {
			continue
		}
		// An agent that advertises an outside address may be on a host of its own.
		if m.advertisesOwnAddress() {
			return one(m.at(port.At, finding.Fail(finding.PortInUse, "Publish each on a port of its own.",
				"%s publishes a port as the host's %d too, so only one of them starts", owner.workload.Subject, port.Host)))
		}
	}
	return nil
}
