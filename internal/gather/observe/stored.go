package observe

import (
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// askStored reads what the cluster keeps in raft and may be out of date: the catalog's agents
// and autopilot's settings. It does so only beside a server that has a leader.
func (o *observer) askStored(api *consulapi.Client, c *diagnosis.Cluster) {
	if !o.Config.Server.V || !c.Local.Leader.IsValid() {
		return
	}
	o.work.Go(func() { c.Stranded = o.findStranded(api) })

	// Consul logs each request that it denies, so none is made that is sure to be.
	if o.Config.ACLsEnabled() && !api.SendsToken() {
		return
	}
	o.work.Go(func() {
		if settings, err := api.Autopilot(o.ctx); err == nil {
			c.Autopilot = &settings
		}
	})
}

// findStranded asks a few of the agents that the catalog has and the pool has not.
// It returns those that run, and know no server.
func (o *observer) findStranded(api *consulapi.Client) []diagnosis.Member {
	nodes, _ := api.CatalogAgents(o.ctx)
	if len(nodes) == 0 {
		return nil
	}
	ours, err := o.gossip.Members(o.ctx, o.ownAddr)
	if err != nil {
		return nil
	}

	missing := atMost(agent.MostAsked, notInPool(nodes, ours))
	stranded := make([]diagnosis.Member, len(missing))
	var asking sync.WaitGroup
	for i, node := range missing {
		asking.Go(func() { stranded[i] = o.askIfStranded(node) })
	}
	asking.Wait()
	return slices.DeleteFunc(stranded, func(m diagnosis.Member) bool { return m.Name == "" })
}

// notInPool ignores letter case, as the catalog does.
func notInPool(nodes []consulapi.Node, pool gossip.List) []consulapi.Node {
	listed := map[string]bool{}
	for _, m := range pool.Members {
		listed[strings.ToLower(m.Name)] = true
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n consulapi.Node) bool { return listed[strings.ToLower(n.Name)] })
}

// askIfStranded returns the agent's own entry if it is stranded, and else the zero Member.
func (o *observer) askIfStranded(node consulapi.Node) diagnosis.Member {
	ip, err := netip.ParseAddr(node.Address)
	if err != nil {
		return diagnosis.Member{}
	}
	ctx, cancel := o.oneQuestion()
	defer cancel()
	theirs, _ := o.gossip.Members(ctx, o.guessGossipAddr(ip))

	self, listed := theirs.Named(node.Name)
	if !listed || self.State != gossip.Alive {
		return diagnosis.Member{}
	}
	// A restored snapshot brings the catalog of another cluster. An agent that has a server still belongs there.
	if len(theirs.Servers()) > 0 {
		return diagnosis.Member{}
	}
	return diagnosis.Listed(self)
}
