package plan

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const (
	longestHandover = 5 * time.Second
	// No check and no vote depends on the WAN pool, so it may not hold the agent up.
	longestWANHandover = 500 * time.Millisecond
)

// handOver repeats itself until one leader has seen it through. A peer may stall, or the leader change.
func handOver(ctx context.Context, a *applier) error {
	const mostTries = 3
	started := time.Now()
	for try := 1; ; try++ {
		err := a.markAsLeft(ctx)
		if err == nil && (a.leader == nil || a.leaderHasSeenIt(ctx)) {
			break
		}
		if a.leader = nil; try == mostTries || time.Now().After(a.shutOutUntil()) {
			return cmp.Or(err, errNoLeader)
		}
		if a.lookAgain(ctx) != gossip.Absent {
			return cmp.Or(err, errSignOfLife)
		}
		if err := awaitLeader(ctx, a); err != nil {
			return err
		}
	}
	a.log.Info("handover: the former agent of this name is gone, and is now marked as left",
		"name", a.Handover.Name, "address", a.Handover.Addr, "took", time.Since(started).Round(time.Millisecond))
	return nil
}

func (a *applier) leaderHasSeenIt(ctx context.Context) bool {
	if !a.readMembers(ctx, a.leader.Addr) {
		return false
	}
	entry, listed := a.list.Named(a.Handover.Name)
	leader, confirmed := a.pollServers(ctx, a.list).leader()
	return confirmed && leader.Name == a.leader.Name && (!listed || entry.State == gossip.Left)
}

func (a *applier) markAsLeft(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestHandover)
	defer cancel()
	old := *a.Handover
	var wan sync.WaitGroup
	defer wan.Wait()
	if old.IsServer() {
		wan.Go(func() {
			if err := a.handOverOnWAN(ctx, a.list, old); err != nil {
				a.log.Debug("no handover in the WAN pool", "error", err)
			}
		})
	}
	var witnesses []netip.AddrPort
	if a.leader != nil {
		witnesses = append(witnesses, a.leader.Addr)
	}
	return contact.SettledGossip(a.Start).Handover(ctx, gossip.LAN, a.list.From, old, witnesses...)
}

// handOverOnWAN needs no proof of its own: the entry with the same ID is the
// same process as the one that the LAN has lost.
func (a *applier) handOverOnWAN(ctx context.Context, lan gossip.List, old gossip.Member) error {
	ctx, cancel := context.WithTimeout(ctx, longestWANHandover)
	defer cancel()
	client := contact.OnWAN(a.Local, contact.SettledGossip(a.Start))
	wan, err := firstWANList(ctx, client, lan, old)
	if err != nil {
		return err
	}
	entry, listed := wan.Named(old.Name + "." + a.Config.Datacenter.V)
	if !listed || entry.ID() != old.ID() {
		return nil
	}
	return client.Handover(ctx, gossip.WAN, wan.From, entry)
}

// firstWANList asks a few servers at once, since some may be gone too.
func firstWANList(ctx context.Context, client gossip.Client, lan gossip.List, old gossip.Member) (gossip.List, error) {
	const mostAsked = 4
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers, asked := make(chan agent.Fact[gossip.List], mostAsked), 0
	for _, server := range lan.Servers() {
		if addr, has := server.Port("wan_join_port"); has && server.Name != old.Name && asked < mostAsked {
			asked++
			go func() {
				list, err := client.Members(ctx, addr)
				answers <- agent.Fact[gossip.List]{V: list, Err: err}
			}()
		}
	}
	answer := agent.Fact[gossip.List]{Err: errors.New("no other server is in it")}
	for ; asked > 0 && !answer.Known(); asked-- {
		answer = <-answers
	}
	return answer.V, answer.Err
}
