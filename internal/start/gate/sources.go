package gate

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// serverPause is the longest pause between a server's rounds. Servers are few
// and everything waits for them, so they may ask more often than clients.
const serverPause = 400 * time.Millisecond

// resolve sends a round of lookups after another, until ctx ends.
func (w *waiter) resolve(ctx context.Context) {
	defer close(w.rounds)
	streak := w.Policy.Streak.Counter()
	gate := dnswait.Gate{
		Lookup:   discover.WithPrograms(w.Request.Programs, discover.NewLookup(w.Request.Nameservers)),
		Peers:    w.Joins.Gating(),
		IsSelf:   w.Network.IsSelf,
		Need:     cmp.Or(streak.Need, -1), // dnswait takes 0 for its default
		Streak:   max(streak.Length, 1),
		Interval: w.Request.Interval,
	}
	if w.Config.Server.V {
		gate.MaxInterval = serverPause
	}
	// An agent that needs no name to resolve is not held up by a slow nameserver.
	if !w.Policy.Streak.Waits {
		gate.Lookup = within(time.Second, gate.Lookup)
	}
	for round := range gate.Rounds(ctx) {
		w.rounds <- round
	}
}

// batch is the peers that were asked together.
type batch struct {
	listed  []netip.AddrPort
	replies []reply
}

// answers has a status for each listed peer, since the rules wait for that. One that was not heard counts as Silent.
func (b batch) answers() map[netip.AddrPort]PeerStatus {
	answers := map[netip.AddrPort]PeerStatus{}
	for _, peer := range b.listed {
		answers[peer] = Silent
	}
	for _, reply := range b.replies {
		answers[reply.peer] = reply.status
	}
	return answers
}

// startBatch asks, in the background, the peers that are new or were last asked longer ago
// than age. If there is no need to ask them, it returns their statuses at once.
func (w *waiter) startBatch(ctx context.Context, age time.Duration) map[netip.AddrPort]PeerStatus {
	b := batch{listed: w.takeDue(w.stillListed(), age)}
	unlisted := w.takeDue(w.unlisted(), age)
	if len(b.listed)+len(unlisted) == 0 || w.isClientWithItsList(b.listed) {
		return b.answers()
	}
	w.underWay++
	w.loops.Go(func() {
		b.replies = w.askBatch(ctx, b.listed, unlisted)
		select {
		case w.batches <- b:
		case <-ctx.Done():
		}
	})
	return nil
}

// takeDue returns those of peers that are to be asked, and notes the time for them.
func (w *waiter) takeDue(peers []netip.AddrPort, age time.Duration) []netip.AddrPort {
	var due []netip.AddrPort
	for _, peer := range peers {
		if at, asked := w.askedAt[peer]; !asked || time.Since(at) >= age {
			due = append(due, peer)
			w.askedAt[peer] = time.Now()
		}
	}
	return due
}

// isClientWithItsList is true of a client that need ask no more. Clients often start
// by the hundred, and each list costs the peer that gives it.
func (w *waiter) isClientWithItsList(listed []netip.AddrPort) bool {
	best, found := w.best()
	if w.Policy.Role != agent.Client || !found || !w.isCurrent(best.peer) {
		return false
	}
	return !slices.ContainsFunc(listed, func(peer netip.AddrPort) bool { return w.mayBeStranger(peer, best.list) })
}
