package observe

import (
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// findPublishedPort finds out who gave a list from an address that no member has. Behind NAT
// it is a server that advertises the same IP address, and another port.
func (o *observer) findPublishedPort(alias netip.AddrPort, servers []diagnosis.Member) {
	if o.stage == diagnosis.QuickLook || alias == o.ownAddr {
		return
	}
	for _, server := range servers {
		if server.Addr.Addr() != alias.Addr() || server.Addr == alias {
			continue
		}
		askOnce(o, o.publishedAt, server.Addr, func(published *netip.AddrPort) {
			if o.gossip.Ping(o.ctx, alias, server.Name) == gossip.Present {
				*published = alias
			}
		})
	}
}
