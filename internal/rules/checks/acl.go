package checks

import (
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// agentToken says where the agent's token comes from, and never what it is.
func agentToken(l agent.Local) []finding.Finding {
	c := l.Config
	token := l.Token()
	persisted := l.Disk.V.Tokens

	switch {
	case !persisted.Known():
		return one(finding.Warn(finding.ACLTokenFile,
			"Let the agent's user read it, or remove it and run `consul acl set-agent-token` again.",
			"the persisted tokens are lost to the agent: %v", persisted.Err).From(datadir.TokensFile(c.DataDir.V)))
	case token.Unknown:
		return one(onlyItsHostKnows("the token", token.Source))
	case token.Persisted:
		return one(finding.OK("uses its persisted %s token", token.Kind).From(token.Source))
	case c.Tokens.Persist.V && !l.Disk.Known():
		return one(finding.Skip("could not check: a persisted token would be in the data directory").AsUnchecked())
	case token.V.IsSet():
		return one(finding.OK("uses its configured %s token", token.Kind).From(token.Source))
	case c.Incomplete():
		return one(configUnread())
	case c.AutoConfig.V:
		return one(finding.OK("auto_config will supply any token").From(c.AutoConfig.Source))
	case c.ACLsEnabled():
		return one(finding.OK("no token is set, so the agent acts as anonymous until it is given one"))
	}
	return one(finding.OK("ACLs are off"))
}
