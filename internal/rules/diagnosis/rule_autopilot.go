package diagnosis

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// autopilotDrift finds autopilot settings that do nothing:
// Consul takes them from the config only when a cluster first forms.
func autopilotDrift(v view) []Conclusion {
	if v.Autopilot == nil {
		return nil
	}

	var differences, flags []string
	var firstSource string
	for _, s := range v.autopilotSettings() {
		if !s.differs() {
			continue
		}
		differences = append(differences,
			fmt.Sprintf("%s is %s in the config and %s in the cluster", s.key, s.inConfig, s.inCluster))
		flags = append(flags, "-"+strings.ReplaceAll(s.key, "_", "-")+"="+s.inConfig)
		firstSource = cmp.Or(firstSource, s.source)
	}
	if len(differences) == 0 {
		return nil
	}

	f := finding.Warn(finding.AutopilotDiffers,
		"The cluster's values count: Consul reads the config's only when a cluster first forms.",
		"autopilot's %s", strings.Join(differences, "; "))
	const text = "if the config is right, give its values to the cluster. If not, correct the config."
	setConfig := consul(append([]string{"operator", "autopilot", "set-config"}, flags...)...)
	return conclude(f.From(firstSource), do(Command, text, setConfig).withToken().on(v.self))
}

// autopilotSetting has both values of one setting. A value is empty if it is unset or not known.
type autopilotSetting struct {
	key, source         string
	inConfig, inCluster string
}

func (s autopilotSetting) differs() bool {
	return s.source != "" && s.inConfig != "" && s.inCluster != "" && s.inConfig != s.inCluster
}

func (v view) autopilotSettings() []autopilotSetting {
	config, cluster := v.config.Autopilot, v.Autopilot
	return []autopilotSetting{
		boolSetting("cleanup_dead_servers", config.CleanupDeadServers, cluster.CleanupDeadServers),
		countSetting("min_quorum", config.MinQuorum, cluster.MinQuorum),
		countSetting("max_trailing_logs", config.MaxTrailingLogs, cluster.MaxTrailingLogs),
		durationSetting("last_contact_threshold", config.LastContactThreshold, cluster.LastContactThreshold),
		durationSetting("server_stabilization_time", config.ServerStabilizationTime, cluster.ServerStabilizationTime),
	}
}

func boolSetting(key string, config agentconfig.Value[bool], cluster bool) autopilotSetting {
	return autopilotSetting{
		key:       key,
		source:    config.Source,
		inConfig:  strconv.FormatBool(config.V),
		inCluster: strconv.FormatBool(cluster),
	}
}

func countSetting(key string, config agentconfig.Value[int], cluster int) autopilotSetting {
	s := autopilotSetting{key: key, source: config.Source, inCluster: strconv.Itoa(cluster)}
	if config.V != 0 { // Consul takes zero for unset
		s.inConfig = strconv.Itoa(config.V)
	}
	return s
}

func durationSetting(key string, config agentconfig.Value[string], cluster string) autopilotSetting {
	return autopilotSetting{
		key:       key,
		source:    config.Source,
		inConfig:  plainDuration(config.V),
		inCluster: plainDuration(cluster),
	}
}

// plainDuration writes 60s and 1m alike. It is empty for zero, and for what is no duration.
func plainDuration(text string) string {
	if d, err := time.ParseDuration(text); err == nil && d != 0 {
		return d.String()
	}
	return ""
}
