package observe

import (
	"errors"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// apiAnswer is what the agent's HTTP API has shown, beyond what goes straight into the cluster.
type apiAnswer struct {
	// servesHTTP is also set if the agent replied with an error.
	servesHTTP bool
	// readErr says why a client's consistent read failed.
	readErr error
}

// readRaftConfig takes the raft configuration from a server's own log, or says why it cannot.
func readRaftConfig(a running.Instance, c *diagnosis.Cluster) {
	c.RaftConfigProblem = "only a server's own files tell without a token"
	if !a.Config.Server.V {
		return
	}

	servers, err := a.Raft()
	c.Local.Raft = servers
	switch {
	case err != nil:
		c.RaftConfigProblem = err.Error()
	case servers == nil:
		c.RaftConfigProblem = "this server has no raft data yet"
	default:
		c.RaftConfig = servers
	}
}

// askAPI goes on filling c and its result until o.work is done.
func (o *observer) askAPI(a running.Instance, c *diagnosis.Cluster) *apiAnswer {
	api, leader, err := o.askLeader(a)
	if err != nil {
		c.RaftConfigProblem += ", and the agent's HTTP API cannot be used"
		// A client that has no server replies with an error, or holds the question. The former is no fault of the API.
		_, replied := errors.AsType[*consulapi.StatusError](err)
		if !replied {
			c.Local.APIErr = err
		}
		return &apiAnswer{servesHTTP: replied}
	}

	answer := &apiAnswer{servesHTTP: true}
	c.Local.Leader = consulapi.ParseAddress(leader)
	o.work.Go(func() { c.Local.Peers, _ = api.Peers(o.ctx) })
	o.work.Go(func() { o.askCatalog(api, c) })
	if leader != "" && !a.Config.Server.V {
		o.work.Go(func() {
			answer.readErr = ignoreShortSilence(func() error { return api.ReadConsistently(o.ctx) })
		})
	}
	o.askStored(api, c)
	if c.RaftConfig == nil {
		o.askRaftConfig(api, c)
	}
	return answer
}

// askLeader comes first, and sends no token. A token thus goes only to what has answered as Consul does.
func (o *observer) askLeader(a running.Instance) (*consulapi.Client, string, error) {
	api, err := a.API()
	if err != nil {
		return nil, "", err
	}
	leader, err := api.Leader(o.ctx)
	return api, leader, err
}

func (o *observer) askCatalog(api *consulapi.Client, c *diagnosis.Cluster) {
	servers, err := api.CatalogServers(o.ctx)
	c.Catalog = map[string]consulapi.Node{}
	for _, server := range servers {
		c.Catalog[server.Name] = server
	}

	switch {
	case err != nil:
		c.CatalogProblem = "the agent's HTTP API says: " + err.Error()
	case len(servers) == 0:
		c.CatalogProblem = api.TokenAdvice("node:read and service:read")
	}
}

// askRaftConfig asks for the leader's raft configuration, or with no leader for any server's.
func (o *observer) askRaftConfig(api *consulapi.Client, c *diagnosis.Cluster) {
	anyCopy := !c.Local.Leader.IsValid()
	votes, err := api.RaftServers(o.ctx, anyCopy)
	c.RaftConfig = votes
	switch {
	case consulapi.Denied(err):
		c.RaftConfigProblem += "; " + api.TokenAdvice("operator:read")
	case err != nil:
		c.RaftConfigProblem += ", and the agent's HTTP API says: " + err.Error()
	}
}
