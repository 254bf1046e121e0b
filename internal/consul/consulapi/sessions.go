package consulapi

import (
	"context"
	"net/netip"

	"github.com/tinylib/msgp/msgp"
)

// HasSessions reports whether a server's own copy of the data has a session of
// node. It needs no leader. It sends no token, so ACLs may hide them.
func HasSessions(ctx context.Context, addr netip.AddrPort, secure *TLS, node string) (has bool, err error) {
	args := msgp.AppendBool(msgp.AppendString(msgp.AppendMapHeader(nil, 2), "AllowStale"), true)
	args = appendText(msgp.AppendString(args, "Node"), node)
	read := readField("Sessions", func(in *msgp.Reader) error {
		if in.IsNil() {
			return in.ReadNil()
		}
		count, err := in.ReadArrayHeader()
		for has = count > 0; err == nil && count > 0; count-- {
			err = in.Skip()
		}
		return err
	})
	err = secure.converse(ctx, addr, func(s *session) error { return s.callWith("Session.NodeSessions", args, read) })
	return has, err
}
