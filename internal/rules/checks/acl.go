package checks

import (
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// tokens judges what the agent will show the servers.
func tokens(l agent.Local) []finding.Finding { return append(agentToken(l), introToken(l)...) }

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
	case c.Server.V && c.ACLsEnabled() && l.TokenIsForRecovery():
		return one(outcome.RecoveryTokenInUse(l).AtMostWarning())
	case token.Persisted:
		return one(finding.OK("uses its persisted %s token", token.Kind).From(token.Source))
	case c.Tokens.Persist.V && !l.Disk.Known():
		return one(finding.Skip("could not check: a persisted token would be in the data directory").AsUnchecked())
	case token.V.IsSet():
		return one(finding.OK("uses its configured %s token", token.Kind).From(token.Source))
	case c.Incomplete():
		return one(configUnread())
	case c.AutoConfig.V:
		return one(finding.OK("no token is set: the agent will ask for one through auto_config").From(c.AutoConfig.Source))
	case c.DeniesByDefault():
		return one(finding.Warn(finding.ACLTokenMissing, diagnosis.HintNoToken,
			"ACLs deny by default and this agent has no token, "+
				"so it cannot register itself unless the anonymous token may").From(c.DefaultPolicy.Source))
	case c.ACLsEnabled():
		return one(finding.OK("no token is set, so the agent acts as anonymous until it is given one"))
	}
	return one(finding.OK("ACLs are off in its settings"))
}

// introToken judges auto_config's JWT. A fault only warns, since Consul keeps trying, and the file may yet be written.
func introToken(l agent.Local) []finding.Finding {
	token := l.IntroToken
	if token == nil {
		return nil
	}
	const (
		hint   = "Give a fresh JWT as auto_config.intro_token_file, intro_token or CONSUL_INTRO_TOKEN."
		effect = ", so the agent will get no config and will not start"
	)

	var f finding.Finding
	unknown := machine.AsUnknown(token.Err)
	switch {
	case unknown != nil:
		f = finding.Unchecked("the JWT of auto_config, which %s", unknown.Why)
	case token.Err != nil && l.Config.Incomplete():
		return nil // the part that is not known may give another
	case token.Err != nil:
		f = finding.Warn(finding.IntroTokenInvalid, hint, "the JWT of auto_config cannot be used (%v)"+effect, token.Err)
	case !token.Expires.IsZero() && l.Now.After(token.Expires):
		f = finding.Warn(finding.IntroTokenInvalid, hint,
			"the JWT of auto_config expired on %s"+effect, diagnosis.Date(token.Expires))
	default:
		f = finding.Unchecked("whether the servers accept the JWT of auto_config; it has not expired")
	}
	// A data directory that cannot be seen may hold a config from an earlier start.
	return one(f.From(token.Source).KeepsOutIf(isFault(f) && l.Disk.Known()))
}
