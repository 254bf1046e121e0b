package gate

import (
	"context"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/kin"
)

// hasHome is true of a client that will rejoin the pool of its serf snapshot, and so bridge it to any that its entries give.
func (a asker) hasHome() bool { return a.Policy.Role == agent.Client && len(a.Disk.V.Memory.Peers) > 0 }

func (a asker) isHome(list gossip.List) bool {
	former, listed := list.Named(a.Config.NodeName.V)
	return listed && former.ID() == a.LikelyID()
}

// awayFromHome returns the listed peers that such a client must ask, though it has list.
func (a asker) awayFromHome(listed []netip.AddrPort, list gossip.List) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(listed), func(peer netip.AddrPort) bool {
		return !a.hasHome() || peer == list.From || list.RunsAt(peer)
	})
}

// wouldBridge reports whether the client's pool still runs, and is another cluster than list.
func (a asker) wouldBridge(ctx context.Context, list gossip.List) bool {
	if !a.hasHome() || a.isHome(list) {
		return false
	}
	peers := sample(a.Disk.V.Memory.Peers)
	lists := make(chan gossip.List, len(peers))
	for _, peer := range peers {
		go func() {
			home, _ := a.Gossip().Members(ctx, peer)
			lists <- home
		}()
	}
	for range peers {
		if home := <-lists; a.isHome(home) {
			poll := a.RPC().Poll(ctx)
			return kin.WhosePool(kin.Polled(home, poll), list, poll) == kin.Another
		}
	}
	return false
}
