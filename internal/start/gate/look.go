package gate

import (
	"context"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// serverPause is the longest pause between a server's rounds. Servers are few
// and everything waits for them, so they may ask more often than clients.
const serverPause = 400 * time.Millisecond

// Look makes one round of lookups and asks the peers, for a dry run.
func Look(ctx context.Context, l agent.Local) (agent.Peers, error) {
	const longEnoughToTellWhy = 8 * time.Second
	if !l.Policy.Asks {
		return agent.Peers{}, context.Cause(ctx)
	}
	r := newRecord(l)
	r.addRound(dnswait.Resolve(ctx, within(longEnoughToTellWhy, discover.With(l.Request.Programs, discover.Patient(discover.NewLookup(l.Request.Nameservers)))), l.Joins.Gating(), l.Network.IsSelf))
	r.addReplies(r.askSome(ctx, r.listed, r.unlisted()))
	return r.peers(ctx), context.Cause(ctx)
}

func within(limit time.Duration, lookup dnswait.LookupFunc) dnswait.LookupFunc {
	return func(ctx context.Context, name string) dnswait.Answer {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return lookup(ctx, name)
	}
}
