package gate

import (
	"context"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// stillListsClient reports whether list has the client, under its own ID.
func (a asker) stillListsClient(list gossip.List) bool {
	entry, listed := list.Named(a.Config.NodeName.V)
	return listed && entry.ID() == a.LikelyID()
}

// isRemembered goes by the serf snapshot, which outlasts gossip: that forgets a dead client within a minute.
func (a asker) isRemembered(m gossip.Member) bool {
	return m.Running() && a.Disk.V.Remembered.Names[m.Name] == m.Addr
}

func (a asker) mayBeFormerPool(list gossip.List) bool {
	return a.stillListsClient(list) || slices.ContainsFunc(list.Members, a.isRemembered)
}

// isSurelyFormerPool wants most of the servers, since a neighbour with the same names may have taken one address over.
func (a asker) isSurelyFormerPool(list gossip.List) bool {
	servers := list.Servers()
	remembered := 0
	for _, server := range servers {
		if a.isRemembered(server) {
			remembered++
		}
	}
	return a.stillListsClient(list) || 2*remembered > len(servers)
}

// wouldBridge reports whether the client's former pool is another cluster than list. A pool
// in which no server answers is none, so a client may follow a restore onto new servers.
func (a asker) wouldBridge(ctx context.Context, list gossip.List) bool {
	if !a.Policy.HasFormerPool || a.isSurelyFormerPool(list) {
		return false
	}
	remembered := contact.Sample(a.Disk.V.Remembered.Peers)
	for former := range contact.Gossip(a.Local).MembersOfEach(ctx, remembered) {
		if !a.mayBeFormerPool(former) {
			continue
		}
		rpc := contact.RPC(a.Local)
		ours := contact.Side(ctx, rpc, former)
		return contact.WhosePool(ctx, rpc, ours, list) == samecluster.Another
	}
	return false
}
