package gate

import (
	"context"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// askRaftEntry asks the running servers what raft has at this server's address.
func (a asker) askRaftEntry(ctx context.Context, list gossip.List) agent.RaftEntry {
	rpc := contact.RPC(a.Local)
	polling, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	statuses := contact.PollServers(polling, rpc, list)

	listsUs := func(status consulapi.ServerStatus) bool { return slices.Contains(status.Peers, a.RaftAddr()) }
	if !slices.ContainsFunc(statuses, listsUs) {
		return agent.RaftEntry{}
	}
	leader := statuses[len(statuses)-1].Leader
	if !leader.IsValid() {
		// A server that has had no leader since its start would hold the question for the IDs.
		return agent.RaftEntry{Exists: true}
	}

	asking, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	ids, _ := rpc.RaftIDs(asking, leader, a.Config.Datacenter.V) // without an answer, the ID is not known
	return agent.RaftEntry{Exists: true, ID: ids[a.RaftAddr()]}
}
