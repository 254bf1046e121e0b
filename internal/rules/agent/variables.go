package agent

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// VariablePrefix starts the variable of each of consul-init's flags.
const VariablePrefix = "CONSUL_INIT_"

// If one of these is misspelt, the agent may start in plain text.
var keySettings = []string{"GOSSIP_KEY_FILE", "GOSSIP_KEY", "REQUIRE_ENCRYPTION"}

var otherSettings = []string{
	"PEER", "STREAK", "INTERVAL", "MIN_PEERS", "TIMEOUT", "ON_TIMEOUT", "NAMESERVER",
	"NODE_ID_MODE", "OUT", "SKIP", "DISABLE", "HANDOVER", "FOLLOW_UP", "LOG_LEVEL", "LOG_JSON",
	"FORMAT", "STRICT", "FAIL_UNCHECKED", "OFFLINE", "UNIT", "PEERS_JSON", "KEEP",
	"GRACE", "STATE_FILE", "VOTER", "CAN_STOP", "SERVER", "LISTEN", "REJOIN", "CONFIG_DIR", "CONSUL",
}

// Settings returns what may follow VariablePrefix, for any command.
func Settings() []string { return slices.Concat(keySettings, otherSettings) }

// MisspeltVariables returns the near misses among the names in an environment.
// Its error is for one that was to supply or demand the key.
func MisspeltVariables(names []string) ([]agentconfig.Misspelling, error) {
	var found []agentconfig.Misspelling
	for _, name := range slices.Sorted(slices.Values(names)) {
		setting := likelySetting(name)
		if setting == "" {
			continue
		}
		likely := VariablePrefix + setting
		if slices.Contains(keySettings, setting) && !slices.Contains(names, likely) {
			return nil, exit.Errorf(exit.Usage, "Name it "+likely+", or unset it.",
				"%s is no variable of consul-init, so gossip might be in plain text", name)
		}
		found = append(found, agentconfig.Misspelling{Given: name, Likely: likely, Source: name})
	}
	return found, nil
}

// likelySetting returns nothing for a name that is right, or that is far from all of ours.
func likelySetting(name string) string {
	if !strings.HasPrefix(strings.ToUpper(name), "C") || isOfService(name) {
		return ""
	}
	settings := Settings()
	if given, ours := strings.CutPrefix(name, VariablePrefix); ours && slices.Contains(settings, given) {
		return ""
	}

	var variables []string
	for _, setting := range settings {
		variables = append(variables, letters(VariablePrefix+setting))
	}
	nearest := agentconfig.Nearest(letters(name), variables)
	if i := slices.Index(variables, nearest); i >= 0 {
		return settings[i]
	}

	given, ours := strings.CutPrefix(letters(name), letters(VariablePrefix))
	if !ours {
		return ""
	}
	for _, setting := range settings {
		if isCutOrExtended(given, letters(setting)) {
			return setting
		}
	}
	return ""
}

func isCutOrExtended(given, known string) bool {
	const longEnoughToTell = 6
	if min(len(given), len(known)) < longEnoughToTell {
		return false
	}
	return strings.Contains(known, given) || strings.HasPrefix(given, known)
}

// letters drops what people vary: the case and the separators.
func letters(name string) string {
	name = strings.ReplaceAll(name, "_", "")
	name = strings.ReplaceAll(name, "-", "")
	return strings.ToLower(name)
}

// isOfService is true for the variables that Kubernetes sets for each Service, which may be called consul-init.
func isOfService(name string) bool {
	return strings.HasSuffix(name, "_SERVICE_HOST") || strings.HasSuffix(name, "_PORT") || strings.Contains(name, "_PORT_")
}
