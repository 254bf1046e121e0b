package observe

import (
	"errors"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// askAPI sends a token only to what has first answered as Consul does.
func (o *observer) askAPI(a running.Instance, c *diagnosis.Cluster, noRead *error) (servesHTTP bool) {
	c.NoVotes = "only a server's own files tell without a token"
	if a.Config.Server.V {
		var err error
		if c.Local.Raft, err = a.Raft(); err != nil {
			c.NoVotes = err.Error()
		} else if c.Votes = c.Local.Raft; c.Votes == nil {
			c.NoVotes = "this server has no raft data yet"
		}
	}
	api, err := a.API()
	var leader string
	if err == nil {
		leader, err = api.Leader(o.ctx)
	}
	if err != nil {
		c.NoVotes += ", and the agent's HTTP API cannot be used"
		// A client complains, or holds the question, while it has no server.
		_, complains := errors.AsType[*consulapi.StatusError](err)
		if !complains {
			c.Local.NoAPI = err
		}
		return complains
	}
	o.work.Go(func() { c.Local.Peers, _ = api.Peers(o.ctx) })
	if leader != "" && !a.Config.Server.V {
		o.work.Go(func() { *noRead = o.read(func() error { return api.ReadConsistently(o.ctx) }) })
	}
	c.Local.Leader, c.Catalog = consulapi.ParseAddress(leader), map[string]consulapi.Node{}
	o.work.Go(func() {
		servers, _ := api.CatalogServers(o.ctx)
		for _, server := range servers {
			c.Catalog[server.Name] = server
		}
	})
	o.askStored(api, c)
	if c.Votes == nil {
		if c.Votes, err = api.RaftServers(o.ctx, !c.Local.Leader.IsValid()); consulapi.Denied(err) {
			c.NoVotes += "; set CONSUL_HTTP_TOKEN to one with operator:read"
		} else if err != nil {
			c.NoVotes += ", and the agent's HTTP API says: " + err.Error()
		}
	}
	return true
}
