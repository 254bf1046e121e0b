package diagnosis

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// autopilotDrift finds settings that do nothing: Consul takes them from the config only when a cluster first forms.
func autopilotDrift(v view) []Conclusion {
	if v.Autopilot == nil {
		return nil
	}
	var differences, flags []string
	var firstSource string
	compare := func(key, source, ours, theirs string) {
		if source != "" && ours != "" && theirs != "" && ours != theirs {
			differences = append(differences, fmt.Sprintf("%s is %s in the config and %s in the cluster", key, ours, theirs))
			flags, firstSource = append(flags, "-"+strings.ReplaceAll(key, "_", "-")+"="+ours), cmp.Or(firstSource, source)
		}
	}
	count := func(key string, ours agentconfig.Value[int], theirs int) {
		if ours.V != 0 { // Consul takes zero for unset
			compare(key, ours.Source, fmt.Sprint(ours.V), fmt.Sprint(theirs))
		}
	}
	duration := func(key string, ours agentconfig.Value[string], theirs string) {
		compare(key, ours.Source, plainDuration(ours.V), plainDuration(theirs))
	}
	ours, theirs := v.config.Autopilot, v.Autopilot
	compare("cleanup_dead_servers", ours.CleanupDeadServers.Source, fmt.Sprint(ours.CleanupDeadServers.V), fmt.Sprint(theirs.CleanupDeadServers))
	count("min_quorum", ours.MinQuorum, theirs.MinQuorum)
	count("max_trailing_logs", ours.MaxTrailingLogs, theirs.MaxTrailingLogs)
	duration("last_contact_threshold", ours.LastContactThreshold, theirs.LastContactThreshold)
	duration("server_stabilization_time", ours.ServerStabilizationTime, theirs.ServerStabilizationTime)
	if len(differences) == 0 {
		return nil
	}
	return conclude(finding.Warn(finding.AutopilotDiffers, "The cluster's values count: Consul reads the config's only when a cluster first forms.",
		"autopilot's %s", strings.Join(differences, "; ")).From(firstSource),
		v.beside(v.self, v.withToken("if the config is right, give its values to the cluster. If not, correct the config."),
			consul(append([]string{"operator", "autopilot", "set-config"}, flags...)...)))
}

// plainDuration writes 60s and 1m alike. It is empty for zero, and for what is no duration.
func plainDuration(text string) string {
	if d, err := time.ParseDuration(text); err == nil && d != 0 {
		return d.String()
	}
	return ""
}
