package rejoin

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

const (
	followUpLifetime = 15 * time.Minute
	// The pauses between looks widen from the first to the longest.
	firstPause   = 200 * time.Millisecond
	longestPause = 5 * time.Second
	// An address that the gate met is used only for so long, since it may pass to another agent.
	metIsValidFor = 30 * time.Second

	// The cluster keeps a dead agent's name for 30 s after it has given that agent up. A minute leaves room to spare.
	longestShutOut = time.Minute
	shutOutPause   = 3 * time.Second
	// The cluster may first take minutes to give that agent up.
	longestReplacement = 4 * time.Minute

	// An election can end a second after Consul has started, so the clients are introduced as soon as it listens.
	introductionPause = 50 * time.Millisecond
	longestStart      = time.Minute

	catalogPause = time.Second
)

// followUpSteps are what the follow-up does, apart from when.
type followUpSteps interface {
	Look(context.Context) (done bool)
	joinRememberedVoters(context.Context) (done bool)
	joinAgainIfShutOut(context.Context) (done bool)
	introduceClients(context.Context) (done bool)
	replaceFormerSelf(context.Context) (done bool)
	freeNameInCatalog(context.Context) (done bool)
	forgetMet()
}

// FollowUp is the work of the process that run leaves behind for an agent that may not find its
// peers, or get its name. It ends when the agent has both, or after 15 minutes.
func FollowUp(ctx context.Context, j contact.Joiner, log hclog.Logger) {
	gaveUp := followUp(ctx, New(j, log))
	if gaveUp {
		log.Warn("giving up: the agent still knows too few servers, or lacks a leader or its name. "+
			"Run `consul-init doctor` to see why.", "need", j.Servers)
	}
}

func followUp(ctx context.Context, steps followUpSteps) (gaveUp bool) {
	// The handover may take long, and the election may need the joins meanwhile.
	var meanwhile sync.WaitGroup
	defer meanwhile.Wait()
	meanwhile.Go(func() { repeat(ctx, steps.replaceFormerSelf, shutOutPause, longestReplacement) })
	meanwhile.Go(func() { repeat(ctx, steps.introduceClients, introductionPause, longestStart) })

	started := time.Now()
	pause := firstPause
	for time.Since(started) < followUpLifetime {
		if !process.Sleep(ctx, withJitter(pause)) {
			return false
		}
		pause = min(pause*3/2, longestPause)
		if time.Since(started) > metIsValidFor {
			steps.forgetMet()
		}

		askedAllVoters := steps.joinRememberedVoters(ctx)
		hasServers := steps.Look(ctx)
		if askedAllVoters && hasServers {
			repeat(ctx, steps.joinAgainIfShutOut, shutOutPause, longestShutOut)
			repeat(ctx, steps.freeNameInCatalog, catalogPause, followUpLifetime-time.Since(started))
			return time.Since(started) >= followUpLifetime
		}
	}
	return true
}

// repeat takes a step until it is done, or until the limit.
func repeat(ctx context.Context, step func(context.Context) (done bool), pause, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for !step(ctx) {
		if !process.Sleep(ctx, pause) {
			return
		}
	}
}

// withJitter keeps agents that started together from looking in step.
func withJitter(pause time.Duration) time.Duration { return pause*3/4 + rand.N(pause/2) }

func (l *Loop) forgetMet() { l.Met = nil }

// joinRememberedVoters asks each of RememberedVoters once, and returns true when none is left to ask.
//
// Consul rejoins only the first remembered peer that answers. So servers that restart
// together can end up in several pools, although they are one raft group.
func (l *Loop) joinRememberedVoters(ctx context.Context) (done bool) {
	if len(l.RememberedVoters) == 0 {
		return true
	}
	own, err := l.readOwnPool(ctx)
	if err != nil {
		return false
	}
	var askAgain []netip.AddrPort
	for _, theirs := range l.otherPools(ctx, own.list, l.RememberedVoters) {
		if tooEarly := l.joinRememberedVoter(ctx, theirs); tooEarly {
			askAgain = append(askAgain, theirs.From)
		}
	}
	l.RememberedVoters = askAgain
	return len(askAgain) == 0
}

// joinRememberedVoter returns true if Consul has not started far enough for the join.
func (l *Loop) joinRememberedVoter(ctx context.Context, theirs gossip.List) (tooEarly bool) {
	own, err := l.readOwnPool(ctx)
	if err != nil {
		return true
	}
	if len(own.list.Servers()) >= l.Servers || own.list.RunsAt(theirs.From) {
		return false
	}
	err = l.joinIfOurs(ctx, own, theirs, l.whoseRememberedPool)
	return isTooEarly(err)
}

// whoseRememberedPool is stricter than for a join entry, since the user never named this address.
func (l *Loop) whoseRememberedPool(ctx context.Context, own ownPool, theirs gossip.List) samecluster.Relation {
	self, _ := own.list.Named(l.Name)
	raftAddr, _ := self.Port("port")
	return samecluster.CompareUnlisted(own.side, contact.Side(ctx, l.RPC, theirs), raftAddr)
}

// joinAgainIfShutOut asks a server who holds the agent's name, and is done unless that is another member.
//
// While the cluster keeps the name for a dead former self, it drops the agent's join, and Consul repeats
// that only up to a minute later. So this joins again if the holder is dead. A live one is left alone.
func (l *Loop) joinAgainIfShutOut(ctx context.Context) (done bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*callTime)
	defer cancel()
	ours, _ := l.client.Members(ctx, l.Self.LocalAddr()) // an agent that has ended has no servers
	servers := slices.DeleteFunc(ours.Servers(), func(m gossip.Member) bool { return m.Name == l.Name })
	if len(servers) == 0 {
		return true
	}
	server := servers[rand.N(len(servers))]
	theirs, err := l.client.Members(ctx, server.Addr)
	if err != nil {
		return false
	}
	holder, listed := theirs.Named(l.Name)
	if !listed || holder.Addr == l.Self.Member() {
		return true
	}
	if !holder.Running() {
		_ = l.join(ctx, ours, theirs) // the next try, or Consul's own, makes up for a failure
	}
	return false
}
