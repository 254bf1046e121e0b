package checks

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// laterRefusals are the settings that `consul validate` passes, and that end the agent as it starts.
func laterRefusals(l agent.Local) (findings []finding.Finding) {
	c := l.Config
	refuse := func(fatal bool, source, hint, format string, args ...any) {
		findings = append(findings, finding.Warn(finding.ConfigInvalid, hint, format, args...).From(source).FatalIf(fatal))
	}
	isOther := func(setting agentconfig.Value[string], value string, known ...string) bool {
		return setting.V != "" && !setting.Unknown && !slices.Contains(known, value)
	}
	isOff := func(setting agentconfig.Value[bool]) bool { return !setting.V && !setting.Unknown }
	if isOther(c.LogLevel, strings.ToLower(c.LogLevel.V), "trace", "debug", "info", "warn", "err", "error") {
		refuse(true, c.LogLevel.Source, "Give trace, debug, info, warn or err.", "log_level cannot be %q", secret.Show(c.LogLevel.V))
	}
	if isOther(c.DefaultPolicy, c.DefaultPolicy.V, "allow", "deny") {
		refuse(c.ACLsEnabled(), c.DefaultPolicy.Source, "Give allow or deny, in lower case.", "default_policy cannot be %q", secret.Show(c.DefaultPolicy.V))
	}
	if c.Incomplete() {
		return findings
	}
	if c.ScriptCheck != "" && isOff(c.Scripts) && isOff(c.LocalScripts) {
		refuse(true, c.ScriptCheck, "Set enable_local_script_checks = true.", "a check has args, but script checks are off")
	}
	if c.Watch != "" && max(c.HTTP.Port.V, c.HTTPS.Port.V) <= 0 && !c.HTTPS.Port.Unknown {
		refuse(true, c.Watch, "Turn ports.http or ports.https on.", "watches need the HTTP API, which is off")
	}
	// Since 1.15 it is retry_join_wan, which a client only warns of.
	if len(c.StartJoinWAN) > 0 && isOff(c.Server) {
		refuse(false, c.StartJoinWAN[0].Source, "Remove it: only servers join the WAN.", "start_join_wan ends a client before Consul 1.15")
	}
	// The agent's own container may have the socket.
	if l.LacksSyslog {
		refuse(false, c.Syslog.Source, "Run a syslog, or turn the setting off.", "enable_syslog is on and there is no /dev/log, so Consul will give up after a minute")
	}
	return findings
}
