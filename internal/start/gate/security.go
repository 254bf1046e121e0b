package gate

import (
	"context"
	"errors"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

func (q inquiry) shakeHands(ctx context.Context) []agent.Handshake {
	if !q.MayReadTLSFiles() || q.Config.Cloud.V != "" {
		return nil
	}
	secure := q.RPCTLS()
	return askEach(ctx, q, q.serversOf(q.list, q.servers), func(ctx context.Context, server gossip.Member) (agent.Handshake, bool) {
		h := agent.Handshake{Server: server, Plain: secure == nil}
		addr, _ := server.Port("port")
		switch {
		case secure != nil:
			h.V, h.Err = consulapi.ShakeHands(ctx, addr, *secure)
		// Older versions speak TLS as soon as they have a CA.
		case server.Tag("use_tls") == "" || q.Config.RPC().HasCA() && agent.ParseVersion(server.Tag("build")).Before(1, 14):
			return h, false
		default:
			_, h.Err = consulapi.AskServer(ctx, addr, nil)
		}
		return h, true
	})
}

// hasExpectedServers is false of a pool that is still forming, where Consul
// would hold a request for seconds.
func hasExpectedServers(list gossip.List) bool {
	servers := list.Servers()
	return slices.ContainsFunc(servers, func(server gossip.Member) bool { return len(servers) >= server.Expect() })
}

// askAboutToken sends it only as the agent itself would: to the RPC port that a
// server advertises, in a pool that a join entry has led to.
func (q inquiry) askAboutToken(ctx context.Context) (known agent.Fact[bool]) {
	servers, secure := q.serversOf(q.list, 1), q.RPCTLS()
	switch {
	case !slices.Contains(q.listed, q.list.From):
		known.Err = errors.New("it goes only to the cluster of the join entries, and none of them answered")
	case len(servers) == 0 || !q.exhaustive && !hasExpectedServers(q.list):
		known.Err = errors.New("the cluster lacks servers, and may have no leader to ask")
	case secure == nil && (q.Config.RPC().HasCA() || q.Config.Cloud.V != ""):
		known.Err = errors.New("the agent may use TLS, so it is not sent in plain text")
	case secure != nil && !q.MayReadTLSFiles():
		known.Err = errors.New("the TLS files were not read")
	default:
		ctx, cancel := q.bounded(ctx)
		defer cancel()
		addr, _ := servers[0].Port("port")
		known.V, known.Err = consulapi.KnowsToken(ctx, addr, secure, q.Config.Datacenter.V, q.Token().V)
	}
	return known
}
