package trial

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/datadir"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

var errNotSent = errors.New("the token has no safe way to a server")

// knowsAgentsTokens is false if the agent may have got a token from where this process cannot look.
func (t *Trial) knowsAgentsTokens() bool {
	config := t.agent.Config
	return !config.Incomplete() && !config.AutoConfig.V && config.Cloud.V == "" && t.agent.Disk.V.Tokens.Known()
}

// maySendTokens is false if they would go in plain text, where the agent itself may use TLS.
func (t *Trial) maySendTokens() bool {
	return t.server.Addr.IsValid() && !contact.ExposesToken(t.agent.Local, t.server.RPC)
}

// judgeOwnToken returns nil unless the token for the agent's node is proved not to do.
func (t *Trial) judgeOwnToken(ctx context.Context) *outcome.Refusal {
	if !t.list.EnforcesACLs() || !t.knowsAgentsTokens() {
		return nil
	}
	token := t.agent.Token()
	needs := []consulapi.Permission{t.agent.ToRegister()}

	denied, err := t.authorize(ctx, token, needs)
	isUnanswered := err != nil && !errors.Is(err, consulapi.ErrTokenUnknown)
	if isUnanswered && t.extent == Fully && t.agent.Config.AutoEncrypt.V && t.maySendTokens() {
		denied, err = t.authorizeWithoutCertificate(ctx, token.V)
	}
	return outcome.RefusalOf(nameOf(token), token.Source, denied, err)
}

func nameOf(token agent.Token) string {
	if !token.V.IsSet() {
		return ""
	}
	return "the " + token.Kind + " token"
}

// authorize asks about a token of the agent's. If that is the default token or none, the agent
// itself is asked where it can be trusted, since it may have a default token in memory alone.
func (t *Trial) authorize(ctx context.Context, token agent.Token, needs []consulapi.Permission) ([]consulapi.Permission, error) {
	isDefault := token.V == t.agent.DefaultToken().V
	// The agent would judge its recovery token by itself, where a server may go by the token's policies.
	isForRecovery := token.V.IsSet() && token.V == t.agent.Config.Tokens.Recovery.V
	if isDefault && !isForRecovery && t.api != nil && t.agent.Config.DeniesByDefault() {
		return t.api.Authorize(consulapi.WithoutToken(ctx), needs...)
	}
	if !t.maySendTokens() {
		return nil, errNotSent
	}
	return t.server.RPC.Authorize(ctx, t.server.Addr, t.server.Datacenter, token.V, needs...)
}

func (t *Trial) authorizeWithoutCertificate(ctx context.Context, token secret.Text) ([]consulapi.Permission, error) {
	admission, err := t.server.RPC.TryAutoEncryptAs(ctx, t.server.Addr, t.server.Datacenter, t.agent.Config.NodeName.V, token)
	switch {
	case err != nil:
		return nil, err
	case admission == consulapi.TokenUnknown:
		return nil, consulapi.ErrTokenUnknown
	case admission == consulapi.TokenNeeded, admission == consulapi.MayNotRegister:
		return []consulapi.Permission{t.agent.ToRegister()}, nil
	}
	return nil, nil
}

// nodeByOwnToken reads the node with the token that writes it. A server that has none
// may have the initial management token, which then goes only to that server itself.
func (t *Trial) nodeByOwnToken(ctx context.Context) consulapi.NodeState {
	if !t.maySendTokens() {
		return consulapi.NodeUnseen
	}
	config := t.agent.Config
	token := t.agent.Token().V
	if _, asksItself := t.agent.Network.Listening("server"); asksItself && !token.IsSet() {
		token = config.Tokens.InitialManagement.V
	}

	node, err := t.server.RPC.NodeState(ctx, t.server.Addr, t.server.Datacenter, config.NodeName.V, token)
	if err != nil {
		return consulapi.NodeUnseen
	}
	return node
}

// judgeOtherTokens returns the refusals of the tokens for the services and checks in the agent's files.
func (t *Trial) judgeOtherTokens(ctx context.Context) []outcome.Refusal {
	if !t.list.EnforcesACLs() || !t.knowsAgentsTokens() {
		return nil
	}
	stored := datadir.StoredServices(machine.Local().Disk, t.agent.Path(t.agent.Config.DataDir.V))
	uses := t.agent.SyncTokenUses(stored)
	uses = uses[:min(len(uses), consulapi.MostTokens)]

	answers := make([]*outcome.Refusal, len(uses))
	var asking sync.WaitGroup
	for i, use := range uses {
		asking.Go(func() {
			needs := use.Needs[:min(len(use.Needs), consulapi.MostPermissions)]
			denied, err := t.authorize(ctx, use.Token, needs)
			answers[i] = outcome.RefusalOf(nameOf(use.Token), use.Source, denied, err)
		})
	}
	asking.Wait()

	var refusals []outcome.Refusal
	for _, refusal := range slices.DeleteFunc(answers, func(r *outcome.Refusal) bool { return r == nil }) {
		refusals = append(refusals, *refusal)
	}
	return refusals
}
