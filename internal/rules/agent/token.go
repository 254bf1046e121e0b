package agent

import (
	"cmp"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Token is the ACL token that the agent uses for itself.
type Token struct {
	agentconfig.Value[secret.Text]
	// Kind is its name among acl.tokens, such as agent or default, or else service.
	Kind      string
	Persisted bool
}

// Token picks as Consul does: an agent token before a default one, and of each
// kind a persisted one before a configured one.
func (f Facts) Token() Token {
	persisted := f.Disk.V.Tokens.V
	configured := f.Config.Tokens
	own := f.tokenOfKind("agent", persisted.Agent, configured.Agent)
	return cmp.Or(own, f.tokenOfKind("default", persisted.Default, configured.Default))
}

// tokenOfKind returns the zero value if neither is set.
func (f Facts) tokenOfKind(kind string, persisted secret.Text, configured agentconfig.Value[secret.Text]) Token {
	switch {
	case persisted.IsSet():
		inFile := agentconfig.Value[secret.Text]{V: persisted, Source: datadir.TokensFile(f.Config.DataDir.V)}
		return Token{Kind: kind, Value: inFile, Persisted: true}
	case configured.V.IsSet():
		return Token{Kind: kind, Value: configured}
	}
	return Token{}
}

// TokenIsForRecovery is true if the agent's Token is also its recovery token.
// Since Consul 1.10, a server that has it as such lets it write no node, whatever its policies allow.
func (f Facts) TokenIsForRecovery() bool {
	token := f.Token().V
	return token.IsSet() && token == f.Config.Tokens.Recovery.V && !f.Consul.Version.Before(1, 10)
}

// CreatesOwnToken is true of a server whose token is the one that it creates when it leads.
func (f Facts) CreatesOwnToken() bool {
	return f.createsToken(f.Token())
}

func (f Facts) createsToken(token Token) bool {
	return f.Config.Server.V && token.V.IsSet() && token.V == f.Config.Tokens.InitialManagement.V
}

// IntroToken is what can be told of auto_config's JWT without the servers' keys.
type IntroToken struct {
	Source string
	// Err says why there is no JWT.
	Err error
	// Expires is zero if the JWT does not say.
	Expires time.Time
}
