package consulapi

import (
	"context"
	"errors"
	"net/netip"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// KnowsToken asks a server's RPC port, where the agent itself sends its token.
// The token leaves only after the other end has answered a ping as Consul does.
func KnowsToken(ctx context.Context, addr netip.AddrPort, secure *TLS, datacenter string, token secret.Text) (known bool, err error) {
	args := msgp.AppendMapHeader(nil, 4)
	for name, value := range map[string]string{"Datacenter": datacenter, "TokenIDType": "secret", "TokenID": token.Reveal(), "Token": token.Reveal()} {
		args = appendText(msgp.AppendString(args, name), value)
	}
	err = secure.converse(ctx, addr, func(s *session) error {
		if err := s.call("Status.Ping", (*msgp.Reader).Skip); err != nil {
			return err
		}
		return s.callWith("ACL.TokenRead", args, readField("Token", func(in *msgp.Reader) error {
			known = !in.IsNil()
			return in.Skip()
		}))
	})
	if err != nil && strings.Contains(err.Error(), "ACL not found") {
		return false, nil
	}
	if cause, quotes := errors.AsType[tidied](err); quotes {
		err = tidy(ctx, cause.cause, token)
	}
	return known, err
}
