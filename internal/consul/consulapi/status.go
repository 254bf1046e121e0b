package consulapi

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/tinylib/msgp/msgp"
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

func readAddress(in *msgp.Reader) (netip.AddrPort, error) {
	text, err := in.ReadString()
	if err != nil || text == "" {
		return netip.AddrPort{}, err
	}
	if addr := ParseAddress(text); addr.IsValid() {
		return addr, nil
	}
	return netip.AddrPort{}, ErrGarbled
}

func (s *ServerStatus) readLeader(in *msgp.Reader) (err error) {
	s.Leader, err = readAddress(in)
	return err
}

func (s *ServerStatus) readPeers(in *msgp.Reader) error {
	return readEach(in, func() error {
		peer, err := readAddress(in)
		if peer.IsValid() {
			s.Peers = append(s.Peers, peer)
		}
		return err
	})
}

func (s *ServerStatus) readStats(in *msgp.Reader) error {
	return readFields(in, func(name string) (err error) {
		switch name {
		case "LastIndex":
			s.LastIndex, err = in.ReadUint64()
		case "LastTerm":
			s.LastTerm, err = in.ReadUint64()
		case "LastContact":
			var text string
			text, err = in.ReadString()
			since, never := time.ParseDuration(text)
			s.HadLeader, s.SinceLeader = never == nil, since
		default:
			err = in.Skip()
		}
		return err
	})
}
