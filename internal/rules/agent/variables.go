package agent

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// VariablePrefix starts the variable of each of consul-init's flags.
const VariablePrefix = "CONSUL_INIT_"

// Without one of these the agent would start in plain text.
var keySettings = strings.Fields("GOSSIP_KEY_FILE GOSSIP_KEY REQUIRE_ENCRYPTION")

// Settings returns what may follow VariablePrefix, for any command.
func Settings() []string {
	return slices.Concat(keySettings, strings.Fields(`PEER STREAK INTERVAL MIN_PEERS TIMEOUT ON_TIMEOUT NAMESERVER NODE_ID_MODE OUT SKIP DISABLE
		HANDOVER FOLLOW_UP LOG_LEVEL LOG_JSON FORMAT STRICT FAIL_UNCHECKED OFFLINE UNIT PEERS_JSON GRACE STATE_FILE VOTER CAN_STOP SERVER LISTEN REJOIN`))
}

// misspeltVariables returns the near misses among names. Its error is for one that was to supply or demand the key.
func misspeltVariables(names []string) (found []agentconfig.Misspelling, err error) {
	for _, name := range slices.Sorted(slices.Values(names)) {
		setting := likelySetting(name)
		likely := VariablePrefix + setting
		switch {
		case setting == "":
		case slices.Contains(keySettings, setting) && !slices.Contains(names, likely):
			return nil, exit.Errorf(exit.Usage, "Name it "+likely+", or unset it.", "%s is no variable of consul-init, so gossip might be in plain text", name)
		default:
			found = append(found, agentconfig.Misspelling{Given: name, Likely: likely, Source: name})
		}
	}
	return found, nil
}

func likelySetting(name string) string {
	const longEnoughToTell = 6
	if !strings.HasPrefix(strings.ToUpper(name), "C") || isOfService(name) {
		return ""
	}
	settings := Settings()
	if given, ours := strings.CutPrefix(name, VariablePrefix); ours && slices.Contains(settings, given) {
		return ""
	}
	separators := strings.NewReplacer("_", "", "-", "")
	letters := func(text string) string { return strings.ToLower(separators.Replace(text)) }
	var whole []string
	for _, setting := range settings {
		whole = append(whole, letters(VariablePrefix+setting))
	}
	if i := slices.Index(whole, agentconfig.Nearest(letters(name), whole)); i >= 0 {
		return settings[i]
	}
	// A name that was cut short, or added to.
	given, ours := strings.CutPrefix(letters(name), letters(VariablePrefix))
	for _, setting := range settings {
		if known := letters(setting); ours && min(len(given), len(known)) >= longEnoughToTell && (strings.Contains(known, given) || strings.HasPrefix(given, known)) {
			return setting
		}
	}
	return ""
}

// isOfService is true for the variables that Kubernetes sets for each Service, which may be called consul-init.
func isOfService(name string) bool {
	return strings.HasSuffix(name, "_SERVICE_HOST") || strings.HasSuffix(name, "_PORT") || strings.Contains(name, "_PORT_")
}
