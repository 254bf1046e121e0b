package consulapi

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// ServerStatus is one server's own view of raft.
type ServerStatus struct {
	// Leader is invalid if the server knows none.
	Leader netip.AddrPort
	// Peers is its raft configuration, non-voters included. It is sorted, since
	// each founder of a cluster lists them in an order of its own.
	Peers []netip.AddrPort
	// LastIndex and LastTerm are those of the last entry in its log.
	LastIndex, LastTerm uint64
	// HadLeader is false until it hears from a leader, or leads. Until then it has applied none of its log.
	HadLeader bool
	// SinceLeader is how long ago that last was.
	SinceLeader time.Duration
}

// Status makes the status calls on one connection.
func (r RPC) Status(ctx context.Context, addr netip.AddrPort) (status ServerStatus, err error) {
	err = r.ask(ctx, addr, func(s *session) error {
		if err := s.call("Status.Leader", status.readLeader); err != nil {
			return err
		}
		if err := s.call("Status.Peers", status.readPeers); err != nil {
			return err
		}
		return s.call("Status.RaftStats", status.readStats)
	})
	if err != nil {
		return ServerStatus{}, err
	}
	slices.SortFunc(status.Peers, netip.AddrPort.Compare)
	return status, nil
}

// Poll asks servers at once, until one names a leader. That answer is the last.
func (r RPC) Poll(ctx context.Context, servers []netip.AddrPort) (answers []ServerStatus) {
	const mostAsked = 9
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, addr := range servers[:min(len(servers), mostAsked)] {
		wg.Go(func() {
			status, err := r.Status(ctx, addr)
			mu.Lock()
			defer mu.Unlock()
			if err == nil && ctx.Err() == nil {
				if answers = append(answers, status); status.Leader.IsValid() {
					enough()
				}
			}
		})
	}
	wg.Wait()
	return answers
}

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

// Handshake is how TLS goes between this agent and a server.
type Handshake struct {
	// Chain is what the server showed, its own certificate first.
	Chain []*x509.Certificate
	// Untrusted says why this agent would refuse the server's certificate.
	Untrusted error
	// Refused is the server's TLS alert, if it refused this agent's certificate.
	Refused error
}

// ShakeHands tries TLS with a server's RPC port. It goes on past a certificate
// that it does not trust, so as to judge both directions; all it sends is a ping.
// An error means that nothing was learned.
func (r RPC) ShakeHands(ctx context.Context, addr netip.AddrPort) (h Handshake, err error) {
	judgeLater := func(config *tls.Config) {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			h.Chain, h.Untrusted = state.PeerCertificates, tidy(context.Background(), verify(state.PeerCertificates, config), secret.Text{})
			return nil
		}
	}
	// In TLS 1.3 the server's verdict arrives only with the first read.
	err = r.converse(ctx, addr, protocolTLS, judgeLater, (*session).ping)
	if alert, ok := errors.AsType[*net.OpError](err); ok && alert.Op == "remote error" && h.Chain != nil {
		h.Refused = alert.Err
	}
	if h.Chain != nil {
		return h, nil
	}
	return h, err
}
