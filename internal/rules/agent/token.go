package agent

import (
	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Token is the ACL token that the agent uses for itself.
type Token struct {
	agentconfig.Value[secret.Text]
	// Kind is agent or default.
	Kind      string
	Persisted bool
}

// Token picks as Consul does: an agent token before a default one, and of each
// kind a persisted one before a configured one.
func (f Facts) Token() Token {
	persisted, configured := f.Disk.V.Tokens.V, f.Config.Tokens
	fromFile := func(token secret.Text, kind string) Token {
		return Token{agentconfig.Value[secret.Text]{V: token, Source: datadir.TokensFile(f.Config.DataDir.V)}, kind, true}
	}
	for _, token := range []Token{
		fromFile(persisted.Agent, "agent"), {Value: configured.Agent, Kind: "agent"},
		fromFile(persisted.Default, "default"), {Value: configured.Default, Kind: "default"},
	} {
		if token.V.IsSet() {
			return token
		}
	}
	return Token{}
}

// CreatesOwnToken is true of a server whose token is the one that it creates when it leads.
func (f Facts) CreatesOwnToken() bool {
	return f.Config.Server.V && f.Token().V == f.Config.Tokens.InitialManagement.V
}
