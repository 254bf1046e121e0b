package gate

import (
	"context"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/rules/agent"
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

	r := newRecord(l)
	r.addRound(dnswait.Resolve(ctx, within(lookupTime, lookup), l.Joins.Gating(), l.Network.IsSelf))
	r.addReplies(r.askBatch(ctx, r.listed, r.unlisted()))
	return r.peers(ctx), context.Cause(ctx)
}

// within limits the time of each lookup.
func within(limit time.Duration, lookup dnswait.LookupFunc) dnswait.LookupFunc {
	return func(ctx context.Context, name string) dnswait.Answer {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return lookup(ctx, name)
	}
}
