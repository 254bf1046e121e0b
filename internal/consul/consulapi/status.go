package consulapi

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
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
	// HadLeader is false until the server hears from a leader, or leads.
	// Until then it has applied none of its log.
	HadLeader bool
	// SinceLeader is how long ago that last was.
	SinceLeader time.Duration
}

// Status makes the status calls on one connection.
func (r RPC) Status(ctx context.Context, addr netip.AddrPort) (ServerStatus, error) {
	var status ServerStatus
	err := r.withSession(ctx, anyServer(addr), func(s *session) error {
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

// Poll asks servers at once, until one names a leader. That one's status comes last.
func (r RPC) Poll(ctx context.Context, servers []netip.AddrPort) []ServerStatus {
	const mostAsked = 9
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var (
		wg       sync.WaitGroup
		mu       sync.Mutex
		statuses []ServerStatus
	)
	for _, addr := range servers[:min(len(servers), mostAsked)] {
		wg.Go(func() {
			status, err := r.Status(ctx, addr)
			mu.Lock()
			defer mu.Unlock()
			if err != nil || ctx.Err() != nil {
				return
			}
			statuses = append(statuses, status)
			if status.Leader.IsValid() {
				cancel()
			}
		})
	}
	wg.Wait()
	return statuses
}

// readAddress returns an invalid address for an empty text, which stands for none.
func readAddress(in *msgpack.Reader) netip.AddrPort {
	text := in.Text()
	if text == "" {
		return netip.AddrPort{}
	}
	addr := ParseAddress(text)
	if !addr.IsValid() {
		in.Fail(ErrGarbled)
		return netip.AddrPort{}
	}
	return addr
}

func (s *ServerStatus) readLeader(in *msgpack.Reader) { s.Leader = readAddress(in) }

func (s *ServerStatus) readPeers(in *msgpack.Reader) {
	if in.SkipNil() {
		return
	}
	for range in.Array() {
		peer := readAddress(in)
		if peer.IsValid() {
			s.Peers = append(s.Peers, peer)
		}
	}
}

func (s *ServerStatus) readStats(in *msgpack.Reader) {
	for key := range in.Map() {
		switch string(key) {
		case "LastIndex":
			s.LastIndex = in.Uint64()
		case "LastTerm":
			s.LastTerm = in.Uint64()
		case "LastContact":
			// It is a duration, or "never".
			since, err := time.ParseDuration(in.Text())
			s.HadLeader = err == nil
			s.SinceLeader = since
		default:
			in.Skip()
		}
	}
}
