package consulapi

import (
	"context"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// KnowsToken reports whether the servers know token. It asks a server's RPC port, where the agent
// itself sends its token. The token leaves only after the other end has answered a ping as Consul does.
func (r RPC) KnowsToken(ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text) (bool, error) {
	args := arguments(map[string]string{
		"Datacenter":  datacenter,
		"TokenIDType": "secret",
		"TokenID":     token.Reveal(),
		"Token":       token.Reveal(),
	})
	known := false
	readToken := func(in *msgpack.Reader) {
		known = !in.SkipNil()
		if known {
			in.Skip()
		}
	}

	err := r.withSession(ctx, verifiedServer(addr), func(s *session) error {
		if err := s.ping(); err != nil {
			return err
		}
		return s.callWith("ACL.TokenRead", args, onlyField("Token", readToken))
	})
	if says(err, "ACL not found") {
		return false, nil
	}
	return known, redactToken(ctx, token, err)
}
