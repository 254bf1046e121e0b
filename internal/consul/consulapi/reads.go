package consulapi

import (
	"context"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

// placeholderName stands for a node or a service where a request needs one. No real one has that name.
const placeholderName = "consul-init"

// ReadConsistently is [Client.ReadConsistently], through one server's RPC port.
func (r RPC) ReadConsistently(ctx context.Context, addr netip.AddrPort, datacenter string) error {
	_, err := r.hasSessions(ctx, addr, datacenter, placeholderName, "RequireConsistent")
	return unlessRefused(err)
}

// HasSessions reports whether a server's own copy of the data has a session of
// node. It needs no leader. It sends no token, so ACLs may hide them.
func (r RPC) HasSessions(ctx context.Context, addr netip.AddrPort, datacenter, node string) (bool, error) {
	return r.hasSessions(ctx, addr, datacenter, node, "AllowStale")
}

func (r RPC) hasSessions(ctx context.Context, addr netip.AddrPort, datacenter, node, consistency string) (bool, error) {
	found := false
	readSessions := func(in *msgpack.Reader) {
		if in.SkipNil() {
			return
		}
		for range in.Array() {
			found = true
			in.Skip()
		}
	}

	args := arguments(map[string]string{"Datacenter": datacenter, "Node": node}, consistency)
	err := r.withSession(ctx, anyServer(addr), func(s *session) error {
		return s.callWith("Session.NodeSessions", args, onlyField("Sessions", readSessions))
	})
	return found, err
}
