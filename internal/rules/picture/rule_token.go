package picture

import (
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func refusedToken(v view) []Verdict {
	if v.Token == nil {
		return nil
	}
	token := v.self.Settings.Token()
	hint := "Give the SecretID, not the AccessorID, of a token of this cluster. Tokens from before the cluster was rebuilt are gone."
	if token.Persisted {
		hint = "It beats the token in the config. Replace it with `consul acl set-agent-token`, or remove the file."
	}
	switch {
	case !v.Token.Known():
		return found(finding.Unchecked("the token: %v", v.Token.Err))
	case v.Token.V == consulapi.TokenUnknown:
		return found(finding.Warn(finding.ACLTokenUnknown, hint, "the cluster does not know this agent's %s token, so it cannot register itself", token.Kind).From(token.Source))
	case v.Stage != Running && token.V.IsSet():
		return found(finding.OK("the cluster knows the token").From(token.Source))
	}
	return nil
}
