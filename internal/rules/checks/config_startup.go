package checks

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// startupFaults finds the settings that `consul validate` passes, and that end the agent as it starts.
func startupFaults(l agent.Local) []finding.Finding {
	findings := invalidChoices(l.Config)
	if l.Config.Incomplete() {
		return findings // the part that is not known may hold what another setting needs
	}
	return append(findings, unmetNeeds(l)...)
}

// invalidChoices judges the settings that take one of a few words.
func invalidChoices(c *agentconfig.Config) []finding.Finding {
	var findings []finding.Finding

	level := c.LogLevel
	levels := []string{"trace", "debug", "info", "warn", "err", "error"}
	if hasKnownText(level) && !slices.Contains(levels, strings.ToLower(level.V)) {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Give trace, debug, info, warn or err.",
			"log_level cannot be %q", secret.Show(level.V)).From(level.Source))
	}

	policy := c.DefaultPolicy
	if hasKnownText(policy) && policy.V != "allow" && policy.V != "deny" {
		findings = append(findings, finding.Warn(finding.ConfigInvalid, "Give allow or deny, in lower case.",
			"default_policy cannot be %q", secret.Show(policy.V)).From(policy.Source).FatalIf(c.ACLsEnabled()))
	}
	return findings
}

// unmetNeeds finds the settings that need another setting, or something that the host lacks.
func unmetNeeds(l agent.Local) []finding.Finding {
	c := l.Config
	var findings []finding.Finding

	if c.ScriptCheck != "" && isKnownOff(c.Scripts) && isKnownOff(c.LocalScripts) {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Set enable_local_script_checks = true.",
			"a check has args, but script checks are off").From(c.ScriptCheck))
	}

	apiIsOff := c.HTTP.Port.V <= 0 && c.HTTPS.Port.V <= 0 && !c.HTTPS.Port.Unknown
	if c.Watch != "" && apiIsOff {
		findings = append(findings, finding.Fail(finding.ConfigInvalid, "Turn ports.http or ports.https on.",
			"watches need the HTTP API, which is off").From(c.Watch))
	}

	// Only a warning: since 1.15 Consul takes it for retry_join_wan, with which a client still starts.
	if len(c.StartJoinWAN) > 0 && isKnownOff(c.Server) {
		findings = append(findings, finding.Warn(finding.ConfigInvalid, "Remove it: only servers join the WAN.",
			"start_join_wan ends a client before Consul 1.15").From(c.StartJoinWAN[0].Source))
	}

	// A start only warns: the syslog may come up within that minute, or the agent's own container may have the socket.
	if l.LacksSyslog {
		findings = append(findings, finding.Warn(finding.ConfigInvalid, "Run a syslog, or turn the setting off.",
			"enable_syslog is on and there is no /dev/log, so Consul will give up after a minute").
			From(c.Syslog.Source).FatalIf(l.Request.DryRun))
	}
	return append(findings, checksWithoutService(l)...)
}

// checksWithoutService finds a check whose service_id names no service. It only
// warns if the services that were registered over HTTP cannot be seen.
func checksWithoutService(l agent.Local) []finding.Finding {
	isUnknown := func(s agentconfig.ServiceDefinition) bool { return machine.HasPlaceholder(s.ID) }
	if slices.ContainsFunc(l.Config.Services, isUnknown) {
		return nil
	}

	var findings []finding.Finding
	for _, id := range l.ChecksWithoutService() {
		if machine.HasPlaceholder(id.V) || slices.Contains(l.StoredServices.V, id.V) {
			continue
		}
		f := finding.Warn(finding.ConfigInvalid,
			"Define that service, or correct service_id. It takes the service's id, and its name only if it has no id.",
			"a check is for the service %q, which the config does not define, and Consul does not start without it",
			secret.Show(id.V))
		findings = append(findings, f.From(id.Source).FatalIf(l.Disk.Known() && l.StoredServices.Known()))
	}
	return findings
}

func hasKnownText(setting agentconfig.Value[string]) bool { return setting.V != "" && !setting.Unknown }

func isKnownOff(setting agentconfig.Value[bool]) bool { return !setting.V && !setting.Unknown }
