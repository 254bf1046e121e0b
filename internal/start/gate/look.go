package gate

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/gather/voters"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// Look makes one round of lookups and asks the peers, for a dry run.
func Look(ctx context.Context, l agent.Local) (agent.Peers, error) {
	// A nameserver that does not answer takes 5 s to show that.
	const lookupTime = 8 * time.Second
	if !l.Policy.Asks {
		return agent.Peers{}, context.Cause(ctx)
	}
	lookup := discover.RetryTimeouts(discover.NewLookup(l.Request.Nameservers))
	lookup = discover.WithPrograms(l.Request.Programs, lookup)

	r := newRecord(l, func() bool { return false })
	r.addRound(dnswait.Resolve(ctx, within(lookupTime, lookup), l.Joins.Gating(), l.Network.IsSelf))

	var decision agent.Fact[election.Decision]
	var both sync.WaitGroup
	both.Go(func() { r.addReplies(r.askBatch(ctx, r.listed, r.unlisted())) })
	both.Go(func() { decision = lookAtVoters(ctx, l, r.listed) })
	both.Wait()

	peers := r.peers(ctx)
	peers.Election = decision
	return peers, context.Cause(ctx)
}

// lookAtVoters tells whether the rule for empty disks would hold the server back now.
func lookAtVoters(ctx context.Context, l agent.Local, listed []netip.AddrPort) agent.Fact[election.Decision] {
	if !l.Policy.EmptyDisk.Applies {
		return agent.Fact[election.Decision]{}
	}
	self, err := voters.Self(l)
	if err != nil {
		return agent.Fact[election.Decision]{Err: err}
	}
	return agent.FactOf(voters.Look(ctx, l, self, listed))
}

// within limits the time of each lookup.
func within(limit time.Duration, lookup dnswait.LookupFunc) dnswait.LookupFunc {
	return func(ctx context.Context, name string) dnswait.Answer {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return lookup(ctx, name)
	}
}
