package plan

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const (
	// Consul gives a silent member up within about 25 s, and mostly within 10.
	longestSilence = 45 * time.Second
	// Plain Consul is shut out for at least this long after its former self has failed.
	longestElection = 30 * time.Second
	// A new leader first takes up its work, and only then looks at the members.
	leaderSettles = time.Second
)

var (
	errSignOfLife = errors.New("the agent of this name has shown that it is alive")
	errNoLeader   = errors.New("none is confirmed, and `consul-init doctor` tells why")
	errMayHold    = errors.New("none can be elected without this server, whose former self may hold locks that a handover would keep held")
)

// awaitFailure watches a silent namesake until the cluster gives it up, or it
// answers. Then it decides again, since the ID depends on that too.
func (a *applier) awaitFailure(ctx context.Context) agent.Start {
	ctx, cancel := context.WithTimeout(ctx, longestSilence)
	defer cancel()
	old, answer := a.Handover, gossip.Unknown
	a.log.Info("the agent of this name is silent, but may be alive; waiting for the cluster to give it up", "address", old.Addr, "limit", longestSilence)
	for answer != gossip.Present && answer != gossip.Absent && pause(ctx) {
		systemd.Waiting("waiting for the former agent to fail")
		answer = a.lookAgain(ctx)
	}
	switch answer {
	case gossip.Present:
		a.log.Warn("the name is taken: its holder is alive, and is left alone. Give one of them another -node.", "name", old.Name, "address", old.Addr)
	case gossip.Silent, gossip.Unknown:
		answer = gossip.Unknown
		a.log.Warn("the cluster still takes the agent of this name for alive, so that entry is left alone", "name", old.Name, "address", old.Addr)
	}
	peers, survey := a.Peers, *a.Peers.Survey
	survey.List.V, survey.Namesake, peers.Survey = a.list, &agent.ProbedMember{Member: *old, Presence: answer}, &survey
	return agent.Settle(a.Local, peers)
}

// awaitLeader waits for a leader that will see the former agent fail. Otherwise
// that agent's sessions live on, and the catalog keeps the name under its ID.
func awaitLeader(ctx context.Context, a *applier) error {
	ctx, cancel := context.WithDeadline(ctx, a.shutOutUntil())
	defer cancel()
	for waited := false; ; waited = true {
		entry, listed := a.list.Named(a.Handover.Name)
		if !listed {
			return nil
		}
		others := a.pollServers(ctx, a.list)
		if leader, confirmed := others.leader(); confirmed {
			a.leader = &leader
			if entry.State != gossip.Alive {
				// It must see the entry before the handover takes its role away.
				process.Sleep(ctx, leaderSettles)
			}
			return nil
		}
		if a.electionNeedsUs(others) && ctx.Err() == nil {
			if a.mayHoldLocks(ctx, others) {
				return errMayHold
			}
			return nil
		}
		if !waited {
			a.log.Info("waiting for a leader, which must see the former agent fail", "limit", longestElection)
		}
		systemd.Waiting("waiting for a leader")
		if !pause(ctx) {
			return errNoLeader
		}
		if a.lookAgain(ctx) == gossip.Present {
			return errSignOfLife
		}
	}
}

// shutOutUntil counts from its first call, so that all waits for a leader share one limit.
func (a *applier) shutOutUntil() time.Time {
	if a.deadline.IsZero() {
		a.deadline = time.Now().Add(longestElection)
	}
	return a.deadline
}

// lookAgain reads the members again, and repeats the proof.
func (a *applier) lookAgain(ctx context.Context) gossip.Presence {
	old := a.Handover
	// The peer that gave the list may have gone since, or stall.
	peers := []netip.AddrPort{a.list.From}
	for _, i := range rand.Perm(len(a.list.Members)) {
		if m := a.list.Members[i]; len(peers) < 3 && m.Running() && m.Name != old.Name {
			peers = append(peers, m.Addr)
		}
	}
	if !slices.ContainsFunc(peers, func(peer netip.AddrPort) bool { return a.readMembers(ctx, peer) }) {
		return gossip.Unknown
	}
	entry, listed := a.list.Named(old.Name)
	switch {
	case !listed:
		return gossip.Absent
	// Our own handover leaves no entry running.
	case entry.Running() && (entry.Addr != old.Addr || entry.Incarnation > old.Incarnation):
		return gossip.Present
	}
	*old = entry
	return a.Probed(entry, contact.Probe(ctx, contact.SettledGossip(a.Start), a.list, entry, a.IsVacant(entry.Addr))).Presence
}

// readMembers takes the list only of a peer that is still in the pool: its address may have passed to another.
func (a *applier) readMembers(ctx context.Context, peer netip.AddrPort) bool {
	ctx, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	list, err := contact.SettledGossip(a.Start).Members(ctx, peer)
	if err != nil || !slices.ContainsFunc(a.list.Members, func(m gossip.Member) bool {
		same, listed := list.Named(m.Name)
		return listed && same.ID() == m.ID()
	}) {
		return false
	}
	a.list = list
	return true
}

func pause(ctx context.Context) bool { return process.Sleep(ctx, 400*time.Millisecond) }
