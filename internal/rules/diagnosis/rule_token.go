package diagnosis

import (
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// refusedToken reports what the servers said about the local agent's ACL token.
func refusedToken(v view) []Conclusion {
	if v.Token == nil {
		return nil
	}
	token := v.self.Settings.Token()

	switch {
	case !v.Token.Known():
		return conclude(finding.Unchecked("the token: %v", v.Token.Err))

	case v.Token.V == consulapi.TokenUnknown:
		hint := "Give the SecretID, not the AccessorID, of a token of this cluster. " +
			"Tokens from before the cluster was rebuilt are gone."
		if token.Persisted {
			hint = "It beats the token in the config. Replace it with `consul acl set-agent-token`, or remove the file."
		}
		f := finding.Warn(finding.ACLTokenUnknown, hint,
			"the cluster does not know this agent's %s token, so it cannot register itself", token.Kind)
		return conclude(f.From(token.Source))

	case v.Token.V == consulapi.TokenNeeded:
		f := finding.Warn(finding.AutoEncryptRefused,
			"Set acl.tokens.agent to a token with node:write for this node, unless the anonymous token has that.",
			"the servers deny by default and this agent has no token, "+
				"so auto_encrypt will get no certificate and the agent will not start")
		return conclude(f.From(v.config.AutoEncrypt.Source))

	case v.Token.V == consulapi.NotOffered:
		f := finding.Warn(finding.AutoEncryptRefused,
			"Set auto_encrypt { allow_tls = true } and connect { enabled = true } on the servers.",
			"the servers issue no certificates, so this agent will not start")
		return conclude(f.From(v.config.AutoEncrypt.Source))

	case v.Stage != Running && token.V.IsSet():
		return conclude(finding.OK("the cluster knows the token").From(token.Source))
	}
	return nil
}
