package consulapi

import (
	"context"
	"net/netip"
	"time"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Replication is how the leader of a secondary datacenter fares in copying ACLs from the primary.
// A new leader starts with a blank one.
type Replication struct {
	// SourceDatacenter is the primary. It is empty in the primary itself, and with ACLs off.
	SourceDatacenter string
	// ReplicationType is "tokens" if those are copied too, and not only policies and roles.
	ReplicationType      string
	ReplicatedTokenIndex uint64
	// LastSuccess is the last of any of the three kinds.
	LastSuccess, LastError time.Time
	// LastErrorMessage is empty before Consul 1.11.
	LastErrorMessage string
}

// Datacenters returns those that a server has in its WAN pool, its own included. It sends no token.
func (c *Client) Datacenters(ctx context.Context) ([]string, error) {
	var names []string
	err := c.get(WithoutToken(ctx), "/v1/catalog/datacenters", &names, api.QueryOptions{})
	return names, err
}

// HasLeader has the servers ask a datacenter whether it knows a leader. It sends no token.
func (c *Client) HasLeader(ctx context.Context, datacenter string) (bool, error) {
	var leader string
	err := c.get(WithoutToken(ctx), "/v1/status/leader", &leader, api.QueryOptions{Datacenter: datacenter})
	return leader != "", err
}

// Replication asks the leader of a datacenter. It sends no token.
func (c *Client) Replication(ctx context.Context, datacenter string) (Replication, error) {
	var status Replication
	err := c.get(WithoutToken(ctx), "/v1/acl/replication", &status, api.QueryOptions{Datacenter: datacenter})
	status.LastErrorMessage = oneLine(status.LastErrorMessage, c.token)
	return status, err
}

// SigningKeyID names the key with which a datacenter's Connect CA signs. It is empty if there is no root. It sends no token.
func (c *Client) SigningKeyID(ctx context.Context, datacenter string) (string, error) {
	var reply struct {
		Roots []struct {
			Active       bool
			SigningKeyID string
		}
	}
	err := c.get(WithoutToken(ctx), "/v1/connect/ca/roots", &reply, api.QueryOptions{Datacenter: datacenter})
	for _, root := range reply.Roots {
		if root.Active {
			return root.SigningKeyID, err
		}
	}
	return "", err
}

// Server is one server's RPC port, for the calls that Client has too. They send no token.
type Server struct {
	RPC        RPC
	Addr       netip.AddrPort
	Datacenter string
}

func (s Server) call(ctx context.Context, method, datacenter string, readResult resultReader) error {
	return s.RPC.withSession(ctx, anyServer(s.Addr), func(conn *session) error {
		return conn.callWith(method, arguments(map[string]string{"Datacenter": datacenter}), readResult)
	})
}

// Datacenters is [Client.Datacenters].
func (s Server) Datacenters(ctx context.Context) ([]string, error) {
	var names []string
	err := s.call(ctx, "Catalog.ListDatacenters", s.Datacenter, unlessNil(func(in *msgpack.Reader) {
		for range in.Array() {
			names = append(names, in.Text())
		}
	}))
	return names, err
}

// HasLeader is [Client.HasLeader].
func (s Server) HasLeader(ctx context.Context, datacenter string) (bool, error) {
	var leader string
	err := s.call(ctx, "Status.Leader", datacenter, func(in *msgpack.Reader) { leader = in.Text() })
	return leader != "", err
}

// Replication is [Client.Replication].
func (s Server) Replication(ctx context.Context, datacenter string) (Replication, error) {
	var status Replication
	err := s.call(ctx, "ACL.ReplicationStatus", datacenter, status.read)
	return status, err
}

// TryRead is [Client.TryRead].
func (s Server) TryRead(ctx context.Context) error {
	_, err := s.RPC.hasSessions(ctx, s.Addr, s.Datacenter, placeholderName, "RequireConsistent")
	return err
}

func (r *Replication) read(in *msgpack.Reader) {
	for key := range in.Map() {
		switch string(key) {
		case "SourceDatacenter":
			r.SourceDatacenter = in.Text()
		case "ReplicationType":
			r.ReplicationType = in.Text()
		case "ReplicatedTokenIndex":
			r.ReplicatedTokenIndex = in.Uint64()
		case "LastSuccess":
			r.LastSuccess = readTime(in)
		case "LastError":
			r.LastError = readTime(in)
		case "LastErrorMessage":
			r.LastErrorMessage = oneLine(in.Text(), secret.Text{})
		default:
			in.Skip()
		}
	}
}

// readTime reads Go's own binary form of a time, which is how Consul's RPC sends one.
func readTime(in *msgpack.Reader) time.Time {
	var t time.Time
	if in.SkipNil() {
		return t
	}
	if err := t.UnmarshalBinary([]byte(in.Text())); err != nil {
		in.Fail(ErrGarbled)
	}
	return t
}
