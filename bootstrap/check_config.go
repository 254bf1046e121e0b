package bootstrap

import (
	"regexp"
	"time"

	"github.com/consul-init/consul-init/internal/agentconfig"
)

func configFindings(a *agent) []Finding {
	c := a.config
	findings := failures(c.FileProblems)
	for _, file := range c.Ignored {
		findings = append(findings, warn("Give it the extension .json or .hcl, in lower case, or set -config-format.",
			"Consul will skip %s, for its extension", agentconfig.ShowPath(file.V)).from(file.Source))
	}
	if _, err := time.ParseDuration(c.RetryInterval.V); c.RetryInterval.IsSet() && err != nil {
		findings = append(findings, fail("Give a number and a unit, such as 5s.",
			"retry_interval %q is not a duration", agentconfig.Show(c.RetryInterval.V)).from(c.RetryInterval.Source))
	}
	if !regexp.MustCompile(`^[a-z0-9_-]+$`).MatchString(c.Datacenter.V) {
		findings = append(findings, fail("Use only letters, digits, - and _.",
			"the datacenter cannot be %q", agentconfig.Show(c.Datacenter.V)).from(c.Datacenter.Source))
	}
	if c.NodeName.V == "" {
		findings = append(findings, fail("Give -node a name.", "the node name is blank").from(c.NodeName.Source))
	}
	role := "client"
	if c.Server.V {
		role = "server"
	}
	return orElse(findings, ok("%s %s in %s, %d config file(s)", role, c.NodeName.V, c.Datacenter.V, c.Files))
}
