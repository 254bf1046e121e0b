package watch

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/cluster/rejoin"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// looksBeforeRejoin is how many looks in a row must find the agent short of servers.
// After only one, Consul may still be joining by itself.
const looksBeforeRejoin = 2

// rejoiner joins the agent to its cluster again when it has lost servers.
type rejoiner struct {
	log hclog.Logger
	// join makes one try, and returns how many peers it joined the agent to.
	join func(ctx context.Context, joiner contact.Joiner, remembered []samecluster.Server, log hclog.Logger) int

	memory memory
	// looksShortOfServers counts the looks in a row at which the agent lacked servers.
	looksShortOfServers int
	// joins counts all that were made, for the metrics.
	joins int
	// raftIsUnreadable is as of the last look, so that it is logged only when it begins.
	raftIsUnreadable bool
}

func (r *rejoiner) resetCount() { r.looksShortOfServers = 0 }

// rejoinIfNeeded is called at each look, with the agent's own member list.
func (r *rejoiner) rejoinIfNeeded(ctx context.Context, local running.Instance, list gossip.List) {
	joiner := joinerFor(local)
	joiner.Servers = r.serversNeeded(local, list)
	if err := r.memory.update(joiner.DataDir, samecluster.Listed(list).Known); err != nil {
		r.log.Warn("cannot keep the servers' IDs on disk, so a restart of watch forgets them. "+
			"Run it as the agent's user, with the data directory writable.", "error", err)
	}

	if len(list.Servers()) >= joiner.Servers {
		r.resetCount()
		return
	}

	r.looksShortOfServers++
	switch {
	case r.looksShortOfServers == looksBeforeRejoin:
		r.joins += r.join(ctx, joiner, r.memory.servers, r.log)
	case r.looksShortOfServers > looksBeforeRejoin:
		// The first try has logged why it could not join, so later ones log only a success.
		joins := r.join(ctx, joiner, r.memory.servers, hclog.NewNullLogger())
		if joins > 0 {
			r.log.Info("joined the agent to a peer")
		}
		r.joins += joins
	}
}

// joinerFor has the agent's files at the paths by which this process reaches them.
func joinerFor(local running.Instance) contact.Joiner {
	joiner := contact.NewJoiner(local.Local, local.Gossip())
	joiner.DataDir = local.Path(local.Config.DataDir.V)
	joiner.RPC = local.RPC()
	joiner.API = local.Endpoint(local.Path)
	return joiner
}

// serversNeeded is one for a client. A server is to know all the others.
func (r *rejoiner) serversNeeded(local running.Instance, list gossip.List) int {
	if !local.Config.Server.V {
		return 1
	}
	inRaft, err := local.Raft()
	if err != nil && !r.raftIsUnreadable {
		r.log.Warn("the raft configuration cannot be read, so only bootstrap_expect says how many servers the agent is to know",
			"error", err)
	}
	r.raftIsUnreadable = err != nil
	return max(expectedServers(list), len(inRaft))
}

// expectedServers is the highest bootstrap_expect among the live servers, and at least 1.
func expectedServers(list gossip.List) int {
	expected := 1
	for _, server := range list.Servers() {
		expected = max(expected, server.Expect())
	}
	return expected
}

func joinOwnCluster(ctx context.Context, joiner contact.Joiner, remembered []samecluster.Server, log hclog.Logger) int {
	loop := rejoin.New(joiner, log)
	loop.Remembered = remembered
	// A client that knows no server is not free to join any cluster. Serf redials
	// lost members for 72 hours, so the client would bridge the old cluster and the new.
	loop.NeverBlank = true
	loop.Look(ctx)
	return loop.Joins
}
