package diagnosis

import "github.com/consul-init/consul-init/internal/rules/finding"

// servedKey finds agents whose HTTP API gives the gossip key to anyone.
// It offers no steps, because the API's callers need tokens before it can be closed.
func servedKey(v view) []Conclusion {
	var conclusions []Conclusion
	for _, a := range v.Agents {
		if a.Settings == nil {
			continue
		}
		key := a.Settings.Key
		mayHaveKey := len(key.Ring) > 0 || key.Configured.Unknown
		address, open := a.Settings.Config.ServesKeyToAnyone()
		if !open || !mayHaveKey {
			continue
		}

		f := finding.Warn(finding.KeyServed,
			`Turn ACLs on with default_policy = "deny", or keep the API on loopback.`,
			"any caller that reaches the API on %s can read the gossip key and write to the cluster", address.V)
		conclusions = append(conclusions, v.blame("client_addr", []ObservedAgent{a}, nil, f.From(address.Source))...)
	}
	return conclusions
}
