package observe

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// checkToken finds out what the servers make of the agent's tokens. c has the answers once o.work is done.
func (o *observer) checkToken(ours gossip.List, joinAddrs []netip.AddrPort, c *diagnosis.Cluster) {
	if o.Skips(agent.CheckACL) {
		return
	}
	// Only a dry run has time for the anonymous token, and for those that the agent can start without.
	// An agent with auto_config gets its token from the servers.
	asksAll := o.stage == diagnosis.DryRun && ours.EnforcesACLs() && !o.Config.AutoConfig.V
	needsAdmission := o.Token().V.IsSet() || o.Config.AutoEncrypt.V || asksAll
	if !needsAdmission {
		return
	}
	if !slices.Contains(joinAddrs, ours.From) {
		if !o.CreatesOwnToken() {
			err := errors.New("it goes only to the cluster of the join entries, and none of them answered")
			c.Token = &agent.Fact[consulapi.Admission]{Err: err}
		}
		return
	}

	servers := o.serversForToken(ours)
	if !o.CreatesOwnToken() {
		o.work.Go(func() { c.Token = new(agent.FactOf(o.askAboutToken(servers))) })
	}
	if asksAll {
		o.checkOtherTokens(servers, c)
	}
}

func (o *observer) checkOtherTokens(servers []diagnosis.Member, c *diagnosis.Cluster) {
	uses := o.OtherTokenUses()
	c.OtherTokens = make([]diagnosis.TokenAnswer, len(uses))
	for i, use := range uses {
		answer := &c.OtherTokens[i]
		answer.Use = use
		if i >= consulapi.MostTokens {
			answer.Err = fmt.Errorf("only %d tokens are asked about", consulapi.MostTokens)
			continue
		}
		o.work.Go(func() { answer.Denied, answer.Err = o.authorize(servers, use) })
	}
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

// askAboutToken asks whether the agent's own token lets it register itself.
func (o *observer) askAboutToken(servers []diagnosis.Member) (consulapi.Admission, error) {
	if o.Config.AutoEncrypt.V && !o.Config.RPC().HasCertificate() {
		return o.tryAutoEncrypt(servers)
	}

	token := o.Token()
	denied, err := o.authorize(servers, agent.TokenUse{Token: token, Needs: []consulapi.Permission{o.ToRegister()}})
	switch {
	case errors.Is(err, consulapi.ErrTokenUnknown):
		return consulapi.TokenUnknown, nil
	case errors.Is(err, consulapi.ErrACLsOff):
		return consulapi.ACLsOff, nil
	case err != nil:
		return 0, err
	case len(denied) == 0:
		return consulapi.MayRegister, nil
	case !token.V.IsSet():
		return consulapi.TokenNeeded, nil
	}
	return consulapi.MayNotRegister, nil
}

func (o *observer) tryAutoEncrypt(servers []diagnosis.Member) (consulapi.Admission, error) {
	server, err := o.whereTokensGo(servers)
	if err != nil {
		return 0, err
	}
	ctx, cancel := o.oneQuestion()
	defer cancel()

	datacenter := o.Config.Datacenter.V
	if o.stage == diagnosis.QuickLook {
		return o.rpc.TryAutoEncrypt(ctx, server, datacenter, o.Token().V)
	}
	return o.rpc.TryAutoEncryptAs(ctx, server, datacenter, o.Config.NodeName.V, o.Token().V)
}

// authorize returns what a token is needed for and does not allow.
func (o *observer) authorize(servers []diagnosis.Member, use agent.TokenUse) ([]consulapi.Permission, error) {
	server, err := o.whereTokensGo(servers)
	if err != nil {
		return nil, err
	}
	ctx, cancel := o.oneQuestion()
	defer cancel()

	datacenter := o.Config.Datacenter.V
	denied, err := o.rpc.Authorize(ctx, server, datacenter, use.V, atMost(consulapi.MostPermissions, use.Needs)...)
	switch {
	case err != nil:
		return nil, err
	case len(denied) == 0 && len(use.Needs) > consulapi.MostPermissions:
		return nil, fmt.Errorf("only its first %d services are asked about", consulapi.MostPermissions)
	case len(denied) == 0 || !use.V.IsSet():
		return denied, nil
	}

	// A secondary datacenter that is cut off from its primary denies everything, and cannot read the token.
	if _, err := o.rpc.KnowsToken(ctx, server, datacenter, use.V); err != nil {
		return nil, err
	}
	return denied, nil
}

// whereTokensGo lets a token be sent only as the agent itself would send it:
// to the RPC port that a server of its own pool advertises.
func (o *observer) whereTokensGo(servers []diagnosis.Member) (netip.AddrPort, error) {
	if o.lacksServers(servers) {
		return netip.AddrPort{}, errors.New("the cluster lacks servers, and may have no leader to ask")
	}
	if contact.ExposesToken(o.Local, o.rpc) {
		return netip.AddrPort{}, errors.New("the agent may use TLS, so it is not sent in plain text")
	}
	return servers[0].RaftAddr, nil
}

// lacksServers reports whether there are too few to ask.
func (v viewpoint) lacksServers(servers []diagnosis.Member) bool {
	if len(servers) == 0 {
		return true
	}
	// With no leader Consul would hold the request for seconds, which a quick look cannot spare.
	return v.stage == diagnosis.QuickLook && len(servers) < servers[0].Expect
}
