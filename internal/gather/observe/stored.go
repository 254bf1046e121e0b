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

// askStored reads, beside a server with a leader, what the cluster keeps in raft and may have outlived.
func (o *observer) askStored(api *consulapi.Client, c *diagnosis.Cluster) {
	if !o.Config.Server.V || !c.Local.Leader.IsValid() {
		return
	}
	o.work.Go(func() { c.Stranded = o.findStranded(api) })
	// Consul logs each request that it denies.
	if !o.Config.ACLsEnabled() || api.SendsToken() {
		o.work.Go(func() {
			if settings, err := api.Autopilot(o.ctx); err == nil {
				c.Autopilot = &settings
			}
		})
	}
}

// findStranded asks a few of the agents that the catalog has and the pool has not.
// It guesses that they have the local agent's serf port.
func (o *observer) findStranded(api *consulapi.Client) (stranded []diagnosis.Member) {
	nodes, _ := api.CatalogAgents(o.ctx)
	if len(nodes) == 0 {
		return nil
	}
	ours, err := o.gossip.Members(o.ctx, o.own)
	if err != nil {
		return nil
	}
	listed := map[string]bool{}
	for _, m := range ours.Members {
		listed[strings.ToLower(m.Name)] = true
	}
	nodes = slices.DeleteFunc(nodes, func(n consulapi.Node) bool { return listed[strings.ToLower(n.Name)] })
	found := make([]diagnosis.Member, min(len(nodes), agent.MostAsked))
	var asking sync.WaitGroup
	for i := range found {
		if ip, err := netip.ParseAddr(nodes[i].Address); err == nil {
			asking.Go(func() {
				ctx, cancel := o.question()
				defer cancel()
				theirs, _ := o.gossip.Members(ctx, netip.AddrPortFrom(ip, o.Network.Serf.Port()))
				// One that has a server belongs to the cluster that the snapshot came from, and must stay there.
				if self, is := theirs.Named(nodes[i].Name); is && self.State == gossip.Alive && len(theirs.Servers()) == 0 {
					found[i] = diagnosis.Listed(self)
				}
			})
		}
	}
	asking.Wait()
	return slices.DeleteFunc(found, func(m diagnosis.Member) bool { return m.Name == "" })
}
