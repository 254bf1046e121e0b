package checks

import (
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/finding"
)

func config(l agent.Local) []finding.Finding {
	c := l.Config
	findings := failures(finding.ConfigInvalid, c.FileProblems)
	findings = append(findings, misspelt(l, false)...)
	for _, file := range c.Ignored {
		findings = append(findings, finding.Warn(finding.ConfigSkipped, "Give it the extension .json or .hcl, in lower case, or set -config-format.",
			"Consul will skip %s, for its extension", agentconfig.ShowPath(file.V)).From(file.Source))
	}
	for _, file := range c.Unread {
		findings = append(findings, finding.Skip("could not check %s, which is left for Consul to read", agentconfig.ShowPath(file.V)).From(file.Source))
	}
	if _, err := time.ParseDuration(c.RetryInterval.V); c.RetryInterval.IsSet() && !c.RetryInterval.Unknown && err != nil {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Give a number and a unit, such as 5s.",
			"retry_interval %q is not a duration", agentconfig.Show(c.RetryInterval.V)).From(c.RetryInterval.Source))
	}
	if dc := c.Datacenter; !dc.Unknown && (dc.V == "" || strings.Trim(dc.V, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "") {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Use only letters, digits, - and _.",
			"the datacenter cannot be %q", agentconfig.Show(dc.V)).From(dc.Source))
	}
	if c.NodeName.V == "" {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Give -node a name.", "the node name is blank").From(c.NodeName.Source))
	}
	who := "client"
	if c.Server.V {
		who = "server"
	}
	if !c.NodeName.Unknown {
		who += " " + c.NodeName.V
	}
	return finding.OrElse(findings, finding.OK("%s in %s, %d config file(s)", who, c.Datacenter.V, c.Files))
}
