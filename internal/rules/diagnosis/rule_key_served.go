package diagnosis

import "github.com/consul-init/consul-init/internal/rules/finding"

// servedKey has no steps: closing an API takes tokens for its callers first.
func servedKey(v view) (conclusions []Conclusion) {
	for _, a := range where(v.Agents, func(a ObservedAgent) bool { return a.Settings != nil }) {
		key := a.Settings.Key
		if address, open := a.Settings.Config.ServesKeyToAnyone(); open && (len(key.Ring) > 0 || key.Configured.Unknown) {
			f := finding.Warn(finding.KeyServed, `Turn ACLs on with default_policy = "deny", or keep the API on loopback.`,
				"any caller that reaches the API on %s can read the gossip key and write to the cluster", address.V)
			conclusions = append(conclusions, v.blame("client_addr", []ObservedAgent{a}, nil, f.From(address.Source))...)
		}
	}
	return conclusions
}
