package diagnosis

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const (
	hintNodeIdentity = "Give the token that permission, or make another with `consul acl token create -node-identity NAME:DC`."

	// HintNoToken is the fix for an agent under ACLs that has no token.
	HintNoToken = "Set acl.tokens.agent to a token with node:write for this node. " +
		"One from `consul acl set-agent-token` outlasts a restart only with acl.enable_token_persistence."
)

// refusedToken reports what the servers said about the local agent's ACL token.
func refusedToken(v view) []Conclusion {
	if v.Token == nil {
		return nil
	}
	token := v.self.Settings.Token()
	needed := v.self.Settings.ToRegister()
	needsCertificate := v.config.AutoEncrypt.V
	// A server votes whatever its token allows. A client that cannot register is of no use.
	needsToken := !v.config.Server.V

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
		return conclude(f.From(token.Source).KeepsOutIf(needsToken))

	case v.Token.V == consulapi.MayNotRegister && needsCertificate:
		f := finding.Warn(finding.AutoEncryptRefused, hintNodeIdentity,
			"this agent's %s token lacks %v, so auto_encrypt will get no certificate and the agent will not start",
			token.Kind, needed)
		return conclude(f.From(token.Source).KeepsOutIf(true))

	case v.Token.V == consulapi.MayNotRegister:
		f := finding.Warn(finding.ACLTokenDenied, hintNodeIdentity,
			"this agent's %s token lacks %v, so it cannot register itself", token.Kind, needed)
		return conclude(f.From(token.Source).KeepsOutIf(needsToken))

	case v.Token.V == consulapi.TokenNeeded && !needsCertificate:
		return conclude(finding.Warn(finding.ACLTokenMissing, HintNoToken,
			"this agent has no token, and the anonymous token lacks %v, so it cannot register itself", needed))

	case v.Token.V == consulapi.TokenNeeded:
		f := finding.Warn(finding.AutoEncryptRefused,
			"Set acl.tokens.agent to a token with node:write for this node, unless the anonymous token has that.",
			"the servers deny by default and this agent has no token, "+
				"so auto_encrypt will get no certificate and the agent will not start")
		return conclude(f.From(v.config.AutoEncrypt.Source).KeepsOutIf(true))

	case v.Token.V == consulapi.NotOffered:
		f := finding.Warn(finding.AutoEncryptRefused,
			"Set auto_encrypt { allow_tls = true } and connect { enabled = true } on the servers.",
			"the servers issue no certificates, so this agent will not start")
		return conclude(f.From(v.config.AutoEncrypt.Source).KeepsOutIf(true))

	case v.Stage == Running:
		return nil

	case v.Token.V == consulapi.ACLsOff:
		return conclude(finding.OK("the servers have ACLs off, and so ignore the token").From(token.Source))

	case v.Token.V == consulapi.MayRegister && !token.V.IsSet():
		return conclude(finding.OK("the cluster allows %v without a token", needed))

	case v.Token.V == consulapi.MayRegister:
		return conclude(finding.OK("the cluster allows the %s token %v", token.Kind, needed).From(token.Source))

	case token.V.IsSet():
		return conclude(finding.OK("the cluster knows the token").From(token.Source))
	}
	return nil
}

// TokenAnswer is what the servers say of one use of a token.
type TokenAnswer struct {
	Use    agent.TokenUse
	Denied []consulapi.Permission
	// Err is consulapi.ErrTokenUnknown, or says why there is no answer.
	Err error
}

// refusedOtherTokens reports what the servers said about the tokens that the local agent can start without.
func refusedOtherTokens(v view) []Conclusion {
	var conclusions []Conclusion
	for _, answer := range v.OtherTokens {
		conclusions = append(conclusions, conclude(answer.asFinding().From(answer.Use.Source))...)
	}
	return conclusions
}

func (a TokenAnswer) asFinding() finding.Finding {
	kind := cmp.Or(a.Use.Kind, "anonymous")
	switch {
	case errors.Is(a.Err, consulapi.ErrTokenUnknown):
		return finding.Warn(finding.ACLTokenUnknown, "Give the SecretID, not the AccessorID, of a token of this cluster.",
			"the cluster does not know the %s token", kind)
	case a.Err != nil:
		return finding.Unchecked("the %s token: %v", kind, a.Err)
	case len(a.Denied) > 0 && !a.Use.V.IsSet():
		return finding.Warn(finding.ACLTokenMissing,
			"Give each service a token in its definition, and a secondary datacenter's servers acl.tokens.replication.",
			"the agent needs %s, has no token for that, and the anonymous token lacks it", describePermissions(a.Denied))
	case len(a.Denied) > 0:
		return finding.Warn(finding.ACLTokenDenied, "Add that to a policy of the token, or give another token.",
			"the %s token lacks %s, which the agent needs", kind, describePermissions(a.Denied))
	case len(a.Use.Needs) == 0:
		return finding.OK("the cluster knows the %s token", kind)
	}
	return finding.OK("the cluster allows the %s token %s", kind, describePermissions(a.Use.Needs))
}

func describePermissions(permissions []consulapi.Permission) string {
	if len(permissions) == 1 {
		return permissions[0].String()
	}
	return fmt.Sprintf("%v and %d more", permissions[0], len(permissions)-1)
}
