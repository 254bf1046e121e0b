package gate

import (
	"context"
	"net"
	"os"
	"runtime"
	"time"

	"github.com/consul-init/consul-init/dnswait"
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
	r.addRound(dnswait.Resolve(ctx, within(longEnoughToTellWhy, Patient(NewLookup(l.Request.Nameservers))), l.Joins.Gating(), l.Network.IsSelf))
	r.addReplies(r.askSome(ctx, r.listed, r.unlisted()))
	peers := r.peers(ctx)
	peers.Answers = inquire(ctx, l, peers, thorough)
	return peers, context.Cause(ctx)
}

func within(limit time.Duration, lookup dnswait.LookupFunc) dnswait.LookupFunc {
	return func(ctx context.Context, name string) dnswait.Answer {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		return lookup(ctx, name)
	}
}

// Patient gives a slow nameserver the time that Consul does, which a gate gives it over several rounds.
func Patient(lookup dnswait.LookupFunc) dnswait.LookupFunc {
	const resolverTimeout = 5 * time.Second
	return func(ctx context.Context, name string) dnswait.Answer {
		start, answer := time.Now(), lookup(ctx, name)
		for os.IsTimeout(answer.Err) && time.Since(start) < resolverTimeout && sleep(ctx, serverPause) {
			answer = lookup(ctx, name)
		}
		return answer
	}
}

// NewLookup resolves as Consul will, or through nameservers if there are any.
func NewLookup(nameservers []string) dnswait.LookupFunc {
	config := dnswait.SystemConfig()
	switch {
	case len(nameservers) > 0:
		config.Nameservers = nameservers
	case runtime.GOOS == "windows": // which has no resolv.conf
		return func(ctx context.Context, name string) dnswait.Answer {
			addrs, err := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
			for i := range addrs {
				addrs[i] = addrs[i].Unmap()
			}
			return dnswait.Answer{Addrs: addrs, Err: err}
		}
	}
	return dnswait.NewResolver(config).Lookup
}
