package consulapi

import (
	"context"
	"net/netip"

	"github.com/tinylib/msgp/msgp"
)

// nobody is a node that has no sessions.
const nobody = "consul-init"

// ReadConsistently is the Client's read, through one server.
func (r RPC) ReadConsistently(ctx context.Context, addr netip.AddrPort, datacenter string) error {
	_, err := r.hasSessions(ctx, addr, datacenter, nobody, "RequireConsistent")
	return unlessDenied(err)
}

// HasSessions reports whether a server's own copy of the data has a session of
// node. It needs no leader. It sends no token, so ACLs may hide them.
func (r RPC) HasSessions(ctx context.Context, addr netip.AddrPort, datacenter, node string) (bool, error) {
	return r.hasSessions(ctx, addr, datacenter, node, "AllowStale")
}

func (r RPC) hasSessions(ctx context.Context, addr netip.AddrPort, datacenter, node, mode string) (has bool, err error) {
	read := readField("Sessions", func(in *msgp.Reader) error {
		return readEach(in, func() error { has = true; return in.Skip() })
	})
	args := arguments(map[string]string{"Datacenter": datacenter, "Node": node}, mode)
	err = r.ask(ctx, addr, func(s *session) error { return s.callWith("Session.NodeSessions", args, read) })
	return has, err
}
