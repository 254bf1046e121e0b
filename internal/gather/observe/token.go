package observe

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// checkToken finds out what the servers make of the agent's token. c has the answer once o.work is done.
func (o *observer) checkToken(ours gossip.List, joinAddrs []netip.AddrPort, c *diagnosis.Cluster) {
	needsAdmission := o.Token().V.IsSet() || o.Config.AutoEncrypt.V
	if o.Skips(agent.CheckACL) || !needsAdmission || o.CreatesOwnToken() {
		return
	}
	if !slices.Contains(joinAddrs, ours.From) {
		err := errors.New("it goes only to the cluster of the join entries, and none of them answered")
		c.Token = &agent.Fact[consulapi.Admission]{Err: err}
		return
	}

	o.work.Go(func() {
		admission, err := o.askAboutToken(o.serversForToken(ours))
		c.Token = &agent.Fact[consulapi.Admission]{V: admission, Err: err}
	})
}

// serversForToken are the live servers of a list, first the one that gave it.
func (v viewpoint) serversForToken(list gossip.List) []diagnosis.Member {
	var servers []diagnosis.Member
	for _, m := range list.Servers() {
		server := diagnosis.Listed(m)
		if !server.Server || m.State != gossip.Alive || v.isFormerSelf(m) {
			continue
		}
		if m.Addr == list.From {
			servers = slices.Insert(servers, 0, server)
		} else {
			servers = append(servers, server)
		}
	}
	return servers
}

// askAboutToken sends it only as the agent itself would: to the RPC port that a server of its own pool advertises.
func (o *observer) askAboutToken(servers []diagnosis.Member) (consulapi.Admission, error) {
	if o.lacksServers(servers) {
		return 0, errors.New("the cluster lacks servers, and may have no leader to ask")
	}
	if exposesToken(o.Local, o.rpc) {
		return 0, errors.New("the agent may use TLS, so it is not sent in plain text")
	}

	ctx, cancel := o.oneQuestion()
	defer cancel()
	server := servers[0].RaftAddr
	if o.Config.AutoEncrypt.V && !o.Config.RPC().HasCertificate() {
		return o.rpc.TryAutoEncrypt(ctx, server, o.Config.Datacenter.V, o.Token().V)
	}

	known, err := o.rpc.KnowsToken(ctx, server, o.Config.Datacenter.V, o.Token().V)
	if known {
		return consulapi.Admitted, err
	}
	return consulapi.TokenUnknown, err
}

// lacksServers reports whether there are too few to ask.
func (v viewpoint) lacksServers(servers []diagnosis.Member) bool {
	if len(servers) == 0 {
		return true
	}
	// With no leader Consul would hold the request for seconds, which a quick look cannot spare.
	return v.stage == diagnosis.QuickLook && len(servers) < servers[0].Expect
}

// exposesToken is true if rpc is plain text, where the agent itself may use TLS.
func exposesToken(l agent.Local, rpc consulapi.RPC) bool {
	mayUseTLS := l.Config.RPC().HasCA() || l.Config.Cloud.V != ""
	return mayUseTLS && rpc.TLS == nil
}
