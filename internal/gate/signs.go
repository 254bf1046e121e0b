package gate

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/gossip"
)

// signOfCluster is why a server starts without all the peers that it waited for.
type signOfCluster string

func (s signOfCluster) Error() string { return string(s) }

const signCalled signOfCluster = "another agent is trying to reach it"

// Most waits are over before the agent's port is touched.
const listenAfter = time.Second / 2

// signs collects, beside the rounds, whatever shows that a server has a cluster to start into.
type signs struct {
	agent.Local

	mu sync.Mutex
	// best is the latest round that gave another agent.
	best     dnswait.Round
	resolved bool
	// flapped is set once a round has given fewer agents than an earlier one.
	flapped bool
	// running says how an agent of the cluster made itself known.
	running signOfCluster
	// formed is set once a pool with the servers for a leader has answered.
	formed bool
	// wildcards are the addresses that only a catch-all search domain gave.
	wildcards []netip.AddrPort
}

// watch notes what lookup gets from a wildcard. It never makes a round good, yet
// Consul will join it, and it may be the cluster.
func (s *signs) watch(lookup dnswait.LookupFunc) dnswait.LookupFunc {
	return func(ctx context.Context, name string) dnswait.Answer {
		answer := lookup(ctx, name)
		if answer.Wildcard == "" {
			return answer
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, peer := range s.Joins.Gating() {
			for _, addr := range answer.Addrs {
				if at := netip.AddrPortFrom(addr, peer.Port); peer.Host == name && !slices.Contains(s.wildcards, at) {
					s.wildcards = append(s.wildcards, at)
				}
			}
		}
		return answer
	}
}

func (s *signs) observe(round dnswait.Round) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flapped = s.flapped || len(round.Others) < len(s.best.Others)
	if len(round.Others) > 0 {
		s.best = round
	}
	s.resolved = s.resolved || len(round.Others) > 0 || slices.ContainsFunc(round.Results, func(r dnswait.Result) bool { return r.Self })
}

func (s *signs) summary() (resolved, formed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.resolved, s.formed
}

func (s *signs) bestRound(last dnswait.Round) dnswait.Round {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.best.Others) > 0 {
		return s.best
	}
	return last
}

func (s *signs) saw(running signOfCluster, formed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.formed = running, formed
}

// reasonToStart does not count names for prepare, which can leave no follow-up
// to mend a split, and so waits out its timeout first.
func (s *signs) reasonToStart() signOfCluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == "" && s.resolved && !s.Request.StartsLater {
		return "its names have given this server or another"
	}
	return s.running
}

// openAfter opens the gate once patience is over and there is a sign.
func (s *signs) openAfter(ctx context.Context, patience time.Duration, open context.CancelCauseFunc) {
	// The gate's own verdicts, which say more, come first.
	const listenAhead, behindTheGate, poll = 5 * time.Second, 200 * time.Millisecond, 100 * time.Millisecond
	if !sleep(ctx, patience-listenAhead) {
		return
	}
	over := time.Now().Add(min(patience, listenAhead) + behindTheGate)
	listening, stopListening := context.WithCancel(ctx)
	var listener sync.WaitGroup
	if s.reasonToStart() == "" {
		// A server whose own names give nothing may be the one that the others join.
		listener.Go(func() {
			if _, called := s.Gossip().AwaitCall(listening, s.Network.Serf); called {
				s.saw(signCalled, false)
			}
		})
	}
	for ctx.Err() == nil && (time.Now().Before(over) || s.reasonToStart() == "") {
		sleep(ctx, poll)
	}
	stopListening()
	listener.Wait()
	open(s.reasonToStart())
}

// openWhenPinged is for a server that is back under its old ID before the
// cluster has given it up. Every second that it waits could cost it its vote.
func (s *signs) openWhenPinged(ctx context.Context, open context.CancelCauseFunc) {
	if !sleep(ctx, listenAfter) {
		return
	}
	if _, pinged := s.Gossip().AwaitPing(ctx, s.Network.Serf, s.Config.NodeName.V); pinged {
		open(signOfCluster("the cluster still pings this server"))
	}
}

// openWhenCalled is for a voter that the others join, such as a seed at a new
// address. Its own names show it nobody, and the quorum may depend on it.
func (s *signs) openWhenCalled(ctx context.Context, open context.CancelCauseFunc) {
	if !sleep(ctx, listenAfter) {
		return
	}
	if _, called := s.Gossip().AwaitCall(ctx, s.Network.Serf); called {
		open(signCalled)
	}
}

// confirm lets a running peer shorten a server's wait. A voter that sat out a
// DNS outage beside peers that it remembers could be removed by autopilot.
func (s *signs) confirm(ctx context.Context, others []netip.AddrPort) dnswait.Evidence {
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	others, wildcards, worthIt := s.whomToAsk(others)
	if !worthIt {
		return dnswait.NoEvidence
	}
	remembered := s.Disk.V.Memory.Peers
	calls := newCaller(ctx, sample(others), sample(remembered), wildcards)
	for peer, conn := range calls.connections {
		if s.Policy.Role == agent.ServerWithState {
			conn.Close()
			return dnswait.OpenNow
		}
		list, err := s.Gossip().MembersOver(ctx, conn, peer)
		if err != nil || isForeign(s.Local, list) {
			continue
		}
		formed := isFormed(list, s.Policy.Need+1)
		s.saw("an agent of its cluster is running", formed)
		switch {
		case !formed && !s.Policy.Lenient:
		case slices.Contains(others, peer) && !s.Policy.Lenient:
			return dnswait.OneIsEnough
		case slices.Contains(others, peer), slices.Contains(remembered, peer):
			return dnswait.OpenNow
		}
		break
	}
	return dnswait.NoEvidence
}

// whomToAsk spares the peers while a new server's streak is on its way.
func (s *signs) whomToAsk(last []netip.AddrPort) (others, wildcards []netip.AddrPort, worthIt bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch p := s.Policy; {
	case !p.Lenient:
		return last, nil, p.Role != agent.NewServer || len(last) < p.Need
	case s.flapped:
		return s.best.Others, sample(s.wildcards), true
	}
	return last, sample(s.wildcards), len(last) < s.Policy.Need
}

// isFormed reports whether a pool has the servers for a leader, so that joining any member will do.
func isFormed(list gossip.List, expected int) bool {
	servers := list.Servers()
	return 2*len(servers) > expected || slices.ContainsFunc(servers, func(m gossip.Member) bool { return m.Tag("bootstrap") != "" })
}

// sleep returns false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
