package gate

import (
	"context"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// hasFormerPool is true of a client whose serf snapshot lists peers. Consul rejoins those by
// itself, and also joins what the entries give. If these are two clusters, the client merges them.
func (a asker) hasFormerPool() bool {
	return a.Policy.Role == agent.Client && len(a.Disk.V.Remembered.Peers) > 0
}

// isFormerPool reports whether list still has the client, under its own ID.
func (a asker) isFormerPool(list gossip.List) bool {
	entry, listed := list.Named(a.Config.NodeName.V)
	return listed && entry.ID() == a.LikelyID()
}

// wouldBridge reports whether the client's former pool still runs, and is another cluster than list.
func (a asker) wouldBridge(ctx context.Context, list gossip.List) bool {
	if !a.hasFormerPool() || a.isFormerPool(list) {
		return false
	}
	remembered := contact.Sample(a.Disk.V.Remembered.Peers)
	for former := range contact.Gossip(a.Local).MembersOfEach(ctx, remembered) {
		if !a.isFormerPool(former) {
			continue
		}
		rpc := contact.RPC(a.Local)
		ours := contact.Side(ctx, rpc, former)
		return contact.WhosePool(ctx, rpc, ours, list) == samecluster.Another
	}
	return false
}
