package gate

import (
	"context"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// hasHome is true of a client that will rejoin the pool of its serf snapshot, and so bridge it to any that its entries give.
func (a asker) hasHome() bool { return a.Policy.Role == agent.Client && len(a.Disk.V.Memory.Peers) > 0 }

func (a asker) isHome(list gossip.List) bool {
	former, listed := list.Named(a.Config.NodeName.V)
	return listed && former.ID() == a.LikelyID()
}

// wouldBridge reports whether the client's pool still runs, and is another cluster than list.
func (a asker) wouldBridge(ctx context.Context, list gossip.List) bool {
	if !a.hasHome() || a.isHome(list) {
		return false
	}
	for home := range contact.Gossip(a.Local).MembersOfEach(ctx, contact.Sample(a.Disk.V.Memory.Peers)) {
		if a.isHome(home) {
			rpc := contact.RPC(a.Local)
			return contact.WhosePool(ctx, rpc, contact.Side(ctx, rpc, home), list) == samecluster.Another
		}
	}
	return false
}
