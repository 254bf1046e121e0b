package consulapi

import (
	"context"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

// RaftIDs are the node IDs of a raft configuration, by the servers' addresses.
type RaftIDs map[netip.AddrPort]string

// RaftIDs reads a server's own raft configuration. It sends no token, so ACLs may refuse it.
func (r RPC) RaftIDs(ctx context.Context, addr netip.AddrPort, datacenter string) (RaftIDs, error) {
	ids := RaftIDs{}
	args := arguments(map[string]string{"Datacenter": datacenter}, "AllowStale")
	err := r.withSession(ctx, anyServer(addr), func(s *session) error {
		return s.callWith("Operator.RaftGetConfiguration", args, onlyField("Servers", ids.read))
	})
	return ids, err
}

func (ids RaftIDs) read(in *msgpack.Reader) {
	if in.SkipNil() {
		return
	}
	for range in.Array() {
		var addr netip.AddrPort
		var id string
		for key := range in.Map() {
			switch string(key) {
			case "Address":
				addr = readAddress(in)
			case "ID":
				id = in.Text()
			default:
				in.Skip()
			}
		}
		ids[addr] = id
	}
}
