package plan

import (
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
)

// askingTime is what one question may take.
const askingTime = time.Second

// opinion is what one running server says of raft.
type opinion struct {
	server gossip.Member
	// rpc is its own raft address, and leader the one that it names.
	rpc, leader netip.AddrPort
	// seats is the size of its raft configuration: 0 without raft state.
	seats int
	// byEvent means that gossip told, where a server may have missed the news.
	byEvent   bool
	eventTime uint64
	// witness means that it has had a leader since it started, and so knows the sessions.
	witness bool
}

type poll []opinion

// leader returns a server that names itself, since followers go on naming a dead
// one. Most servers must be behind it, since it goes on leading dead followers.
func (p poll) leader() (gossip.Member, bool) {
	for _, claim := range p {
		behind := p.count(func(o opinion) bool {
			return o.leader == claim.rpc || o.byEvent && (!o.leader.IsValid() || o.eventTime < claim.eventTime)
		})
		if claim.leader == claim.rpc && 2*behind > claim.seats {
			return claim.server, true
		}
	}
	return gossip.Member{}, false
}

func (p poll) withState() int { return p.count(func(o opinion) bool { return o.seats > 0 }) }

// canElect reports whether those that answered are a quorum.
func (p poll) canElect() bool {
	seats := 0
	for _, o := range p {
		seats = max(seats, o.seats)
	}
	return 2*p.withState() > seats
}

func (p poll) count(matches func(opinion) bool) (n int) {
	for _, o := range p {
		if matches(o) {
			n++
		}
	}
	return n
}

// pollServers asks the other servers of list, until their answers confirm a leader.
func (a *applier) pollServers(ctx context.Context, list gossip.List) (answers poll) {
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, server := range list.Members {
		// One that gossip has given up may be back, or only cut off from the peer that gave the list.
		if !server.IsServer() || server.State == gossip.Left || server.Name == a.Handover.Name {
			continue
		}
		wg.Go(func() {
			if answer, answered := a.askServer(ctx, server); answered {
				mu.Lock()
				defer mu.Unlock()
				answers = append(answers, answer)
				if _, confirmed := answers.leader(); confirmed {
					cancel()
				}
			}
		})
	}
	wg.Wait()
	return answers
}

// askServer falls back on gossip for an agent that the RPC port turns away, as under auto_encrypt.
func (a *applier) askServer(ctx context.Context, server gossip.Member) (o opinion, answered bool) {
	o.server = server
	o.rpc, _ = server.Port("port")
	if status, err := contact.RPC(a.Local).Status(ctx, o.rpc); err == nil {
		o.leader, o.seats, o.witness = status.Leader, len(status.Peers), status.HadLeader
		return o, true
	}
	list, err := contact.SettledGossip(a.Start).Members(ctx, server.Addr)
	if err != nil {
		return o, false
	}
	var elected string
	elected, o.eventTime = list.LastElected()
	if leader, listed := list.Named(elected); listed {
		o.leader, _ = leader.Port("port")
	}
	servers := slices.DeleteFunc(list.Members, func(m gossip.Member) bool { return !m.IsServer() || m.State == gossip.Left })
	o.seats, o.byEvent = max(server.Expect(), len(servers)), true
	return o, true
}

// electionNeedsUs reports whether this is a server that no leader can come
// without. One with a new ID has no vote, so it counts only where nobody has one.
func (a *applier) electionNeedsUs(others poll) bool {
	return a.Config.Server.V && !others.canElect() && (a.Handover.ID() == a.Identity.ID || others.withState() == 0)
}

// mayHoldLocks reports whether a server that has outlived the former agent knows
// of a session of it, or cannot say. Such a server may yet lead and see it fail.
func (a *applier) mayHoldLocks(ctx context.Context, others poll) bool {
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	return slices.ContainsFunc(others, func(o opinion) bool {
		// ACLs hide sessions, and do not say so.
		if !o.witness || a.Config.ACLsEnabled() {
			return o.witness || o.byEvent
		}
		holds, err := contact.RPC(a.Local).HasSessions(ctx, o.rpc, a.Config.Datacenter.V, a.Handover.Name)
		return err != nil || holds
	})
}
