package rejoin

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

// FollowUp looks until the agent has its servers, with ever longer pauses.
func FollowUp(ctx context.Context, j contact.Joiner, log hclog.Logger) {
	const (
		lifetime                 = 15 * time.Minute
		firstPause, longestPause = 200 * time.Millisecond, 5 * time.Second
		// An address that the gate met may pass to another agent.
		metFor = 30 * time.Second
	)
	f := New(j, log)
	for started, pause := time.Now(), firstPause; time.Since(started) < lifetime; pause = min(pause*3/2, longestPause) {
		if !process.Sleep(ctx, pause*3/4+rand.N(pause/2)) {
			return
		}
		if time.Since(started) > metFor {
			f.Met = nil
		}
		if f.reunite(ctx); f.Look(ctx) && len(f.RememberedVoters) == 0 {
			f.outwaitReservation(ctx)
			return
		}
	}
	f.log.Warn("giving up: the agent still knows too few servers. Run `consul-init doctor` to see why.", "need", f.Servers)
}

// reunite asks each of RememberedVoters once. Consul's own rejoin stops at the first peer that
// answers, so servers that restart together can end up in several pools of one raft group.
func (f *Loop) reunite(ctx context.Context) {
	if len(f.RememberedVoters) == 0 {
		return
	}
	list, _, err := f.observe(ctx)
	if err != nil {
		return
	}
	self, _ := list.Named(f.Name)
	inRaft, _ := self.Port("port")
	pools := f.otherPools(ctx, list, f.RememberedVoters)
	f.RememberedVoters = nil
	for _, theirs := range pools {
		list, ours, err := f.observe(ctx)
		askAgain := err != nil
		if err == nil && len(list.Servers()) < f.Servers && !list.RunsAt(theirs.From) {
			askAgain = f.consider(ctx, list, ours, theirs, func(ctx context.Context, ours samecluster.Side, theirs gossip.List) samecluster.Relation {
				return samecluster.CompareUnlisted(ours, contact.Side(ctx, f.RPC, theirs), inRaft)
			})
		}
		if askAgain {
			f.RememberedVoters = append(f.RememberedVoters, theirs.From)
		}
	}
}

// outwaitReservation is for an agent that started with no handover. The cluster keeps a dead
// agent's name for 30 s and drops a join meanwhile, which Consul repeats only up to a minute later.
func (f *Loop) outwaitReservation(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for f.isShutOut(ctx) && process.Sleep(ctx, 3*time.Second) {
		continue
	}
}

// isShutOut joins again if the name's holder is dead. A live one is left alone.
func (f *Loop) isShutOut(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*callTime)
	defer cancel()
	ours, _ := f.client.Members(ctx, f.Self.Reach())
	servers := slices.DeleteFunc(ours.Servers(), func(m gossip.Member) bool { return m.Name == f.Name })
	if len(servers) == 0 {
		return false
	}
	theirs, err := f.client.Members(ctx, servers[rand.N(len(servers))].Addr)
	holder, listed := theirs.Named(f.Name)
	if err != nil || !listed || holder.Addr == f.Self.Member() {
		return err != nil
	}
	if !holder.Running() {
		_ = f.join(ctx, ours, theirs) // Consul's own next try is the fallback
	}
	return true
}
