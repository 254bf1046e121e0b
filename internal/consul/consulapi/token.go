package consulapi

import (
	"context"
	"net/netip"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// KnowsToken asks a server's RPC port, where the agent itself sends its token.
// The token leaves only after the other end has answered a ping as Consul does.
func (r RPC) KnowsToken(ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text) (known bool, err error) {
	args := arguments(map[string]string{"Datacenter": datacenter, "TokenIDType": "secret", "TokenID": token.Reveal(), "Token": token.Reveal()})
	err = r.withSession(ctx, addr, protocolTLS, nil, func(s *session) error {
		if err := s.ping(); err != nil {
			return err
		}
		return s.callWith("ACL.TokenRead", args, readField("Token", func(in *msgp.Reader) error {
			known = !in.IsNil()
			return in.Skip()
		}))
	})
	if says(err, "ACL not found") {
		return false, nil
	}
	return known, redactToken(ctx, token, err)
}
