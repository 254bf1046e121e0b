package consulapi

import (
	"context"
	"errors"
	"net/netip"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Permission is one thing that a token may allow, such as writing the node web-1.
type Permission struct {
	// Resource and Access are the words of a policy, such as node and write.
	Resource, Access string
	// Name is that of the node or service. It is empty for a resource that has none, such as acl.
	Name string
}

// String gives it as Consul's manual does: node:write for web-1.
func (p Permission) String() string {
	if p.Name == "" {
		return p.Resource + ":" + p.Access
	}
	return p.Resource + ":" + p.Access + " for " + secret.Show(p.Name)
}

// MostPermissions is how many Authorize takes in one call. It is the limit of Consul's HTTP API for the same question.
const MostPermissions = 64

// MostTokens bounds the questions about an agent that has a token for each of many services.
const MostTokens = 16

var (
	// ErrTokenUnknown means that the servers do not know the token.
	ErrTokenUnknown = errors.New("the cluster does not know the token")
	// ErrACLsOff means that the servers have ACLs turned off, and so allow everything.
	ErrACLsOff = errors.New("the servers have ACLs turned off")
)

// Authorize returns those of wanted that token does not allow. An unset token stands for the anonymous one.
// Any error but ErrTokenUnknown and ErrACLsOff, such as a rate limit, says nothing about the token.
//
// It asks a server's RPC port, and sends the token as KnowsToken does. A secondary datacenter
// that cannot reach its primary answers by its down_policy, where KnowsToken gives an error.
func (r RPC) Authorize(
	ctx context.Context, addr netip.AddrPort, datacenter string, token secret.Text, wanted ...Permission,
) (denied []Permission, err error) {
	var allowed []bool
	readAnswers := func(in *msgpack.Reader) {
		if in.SkipNil() {
			return
		}
		readAllow := onlyField("Allow", func(in *msgpack.Reader) { allowed = append(allowed, in.Bool()) })
		for range in.Array() {
			readAllow(in)
		}
	}

	err = r.withSession(ctx, verifiedServer(addr), func(s *session) error {
		if err := s.ping(); err != nil {
			return err
		}
		return s.callWith("ACL.Authorize", authorizeArguments(datacenter, token, wanted), readAnswers)
	})
	switch {
	case says(err, "ACL not found"):
		return nil, ErrTokenUnknown
	case says(err, "ACL support disabled"):
		return nil, ErrACLsOff
	case err != nil:
		return nil, redactToken(ctx, token, err)
	case len(allowed) != len(wanted):
		return nil, ErrGarbled
	}

	for i, permission := range wanted {
		if !allowed[i] {
			denied = append(denied, permission)
		}
	}
	return denied, nil
}

func authorizeArguments(datacenter string, token secret.Text, wanted []Permission) []byte {
	args := msgp.AppendMapHeader(nil, 3)
	args = msgp.AppendString(args, "Datacenter")
	args = msgpack.AppendString32(args, []byte(datacenter))
	args = msgp.AppendString(args, "Token")
	args = msgpack.AppendString32(args, []byte(token.Reveal()))

	args = msgp.AppendString(args, "Requests")
	args = msgp.AppendArrayHeader(args, uint32(len(wanted)))
	for _, p := range wanted {
		args = append(args, arguments(map[string]string{"Resource": p.Resource, "Access": p.Access, "Segment": p.Name})...)
	}
	return args
}
