package gate

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"

	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/consulapi"
	"github.com/consul-init/consul-init/internal/gossip"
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

// api returns a client for a peer's HTTP API, which is taken to be set up like the agent's own.
func (q inquiry) api(peer netip.Addr) (*consulapi.Client, error) {
	c, files := q.Config, q.Config.TLS()
	if !q.MayReadTLSFiles() {
		return nil, errors.New("the TLS files were not read")
	}
	settings := consulapi.Settings{
		HTTPPort: c.HTTP.Port.V, HTTPSPort: c.HTTPS.Port.V, Token: q.Token().V, UsesTLS: files.InUse,
		TLS: consulapi.TLS{CAFile: files.CAFile, CAPath: files.CAPath, CertFile: files.CertFile, KeyFile: files.KeyFile},
	}
	// Any client's certificate leads to the CA too, and must not be enough to get the token.
	if files.VerifyServerHostname && c.API().CertFile == c.RPC().CertFile {
		settings.TLS.ServerName = c.ServerName()
	}
	return consulapi.Peer(peer, settings)
}

// hasExpectedServers is false of a pool that is still forming, where Consul
// would hold a request for seconds.
func hasExpectedServers(list gossip.List) bool {
	servers := list.Servers()
	return slices.ContainsFunc(servers, func(server gossip.Member) bool {
		expect, _ := strconv.Atoi(server.Tag("expect")) // a server need not expect any
		return len(servers) >= expect
	})
}

// askAboutToken sends it only to a peer of a join entry that gossip has shown to be of our datacenter.
func (q inquiry) askAboutToken(ctx context.Context) agent.Fact[bool] {
	unknown := func(err error) agent.Fact[bool] { return agent.Fact[bool]{Err: shorten(err)} }
	if !slices.Contains(q.listed, q.list.From) {
		return unknown(errors.New("it goes only to the peers of the join entries, and none of them answered"))
	}
	switch {
	case q.exhaustive:
	case !hasExpectedServers(q.list):
		return unknown(errors.New("the cluster lacks servers, and may have no leader to ask"))
	// A TLS handshake is the costliest of these questions, so a start makes only one.
	case q.Config.HTTPS.Port.V > 0 && q.RPCTLS() != nil:
		return unknown(errors.New("over HTTPS that is left to `consul-init check`"))
	}
	client, err := q.api(q.list.From.Addr())
	if err != nil {
		return unknown(err)
	}
	if !client.SendsToken() {
		return unknown(errors.New("the agent uses TLS, so it is not sent over plain HTTP"))
	}
	ctx, cancel := q.bounded(ctx)
	defer cancel()
	var token struct{ AccessorID string }
	switch err := client.Get(ctx, "/v1/acl/token/self", &token); {
	case consulapi.UnknownToken(err):
		return agent.Fact[bool]{V: false}
	case err != nil:
		return unknown(err)
	case token.AccessorID == "":
		return unknown(consulapi.ErrGarbled)
	}
	return agent.Fact[bool]{V: true}
}
