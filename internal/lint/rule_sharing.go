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

// rival returns the member of another workload that wanted it first.
func (c claims) rival(m *member, what string) *member {
	if c[what] == nil {
		c[what] = m
	}
	if c[what].workload.Subject == m.workload.Subject {
		return nil
	}
	return c[what]
}

// ownDataDirs looks at all members that run together, since a volume does not care who joins whom.
func ownDataDirs(members []*member) (findings []finding.Finding) {
	const fix, effect = "Give each agent a volume of its own.", "so they share one node ID, and a second server hangs"
	owners := claims{}
	for _, m := range members {
		dir := m.Config.DataDir
		mount, _ := m.launch.Files.MountOf(dir.V)
		if mount.Storage == "" || dir.V == "" || dir.Unknown || m.PassThrough || m.launch.Maybe || m.workload.Replicas == 0 ||
			m.hasHiddenSettings() && !strings.HasPrefix(dir.Source, "-") {
			continue
		}
		// One file may hold the services of several hosts, of which each starts its own.
		isOneHost := func(m *member) bool { return m.workload.Network.Attachment != workload.HostNetwork }
		if m.isMany() {
			findings = append(findings, m.at(mount.At, finding.Fail(finding.DataDirInUse, fix, "every replica has the same data directory, %s", effect)))
		} else if owner := owners.rival(m, path.Join(mount.Storage, strings.TrimPrefix(path.Clean(dir.V), mount.Path))); owner != nil {
			findings = append(findings, m.at(mount.At, finding.Warn(finding.DataDirInUse, fix,
				"%s has the same data directory, %s", owner.workload.Subject, effect).FatalIf(isOneHost(m) && isOneHost(owner))))
		}
	}
	return findings
}

// ownPorts finds containers that need the same port of one host, or of the interfaces that they share.
func ownPorts(c *cluster) (findings []finding.Finding) {
	owners := claims{}
	for _, m := range c.all {
		n := m.workload.Network
		if n.Attachment != workload.Bridged {
			continue
		}
		if port := m.Config.SerfLANPort.V; m.bindAddr().IsUnspecified() && !m.hasHiddenSettings() {
			if owner := owners.rival(m, fmt.Sprint("in ", n.Stack, " ", port)); owner != nil {
				findings = append(findings, m.at(m.workload.At, finding.Fail(finding.PortInUse, "Give each agent ports of its own, or a network_mode of its own.",
					"it shares its interfaces with %s, which gossips on port %d too", owner.workload.Subject, port)))
			}
		}
		// An agent that advertises an outside address may be on a host of its own.
		for _, port := range n.Published {
			if owner := owners.rival(m, fmt.Sprint(port.HostIP, " ", port.Host, port.UDP)); owner != nil && port.Host > 0 &&
				owner.workload.Network.Stack != n.Stack && m.advertisesOwnAddress() {
				findings = append(findings, m.at(port.At, finding.Fail(finding.PortInUse, "Publish each on a port of its own.",
					"%s publishes a port as the host's %d too, so only one of them starts", owner.workload.Subject, port.Host)))
				break
			}
		}
	}
	return findings
}
