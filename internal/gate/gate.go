package gate

import (
	"context"
	"net"
	"net/netip"
	"os"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/agent"
	"github.com/consul-init/consul-init/internal/neterr"
	"github.com/consul-init/consul-init/internal/systemd"
)

// How long a single round may take where there is no gate: long enough in a dry
// run to tell why a name fails, and short where it only delays the agent.
const (
	dryRunLookup = 8 * time.Second
	sideLookup   = time.Second
)

// Look makes one round of lookups and asks the peers, for a dry run.
func Look(ctx context.Context, l agent.Local) (agent.Peers, error) {
	if !l.Policy.Asks {
		return agent.Peers{}, context.Cause(ctx)
	}
	round := resolveOnce(ctx, l, patient(NewLookup(l.Request.Nameservers)), dryRunLookup)
	peers := agent.Peers{Round: round, Survey: survey(ctx, l, round.Others)}
	peers.Answers = inquire(ctx, l, peers, thorough)
	return peers, context.Cause(ctx)
}

// Wait holds the agent at the gate, and asks the peers that it finds. Peers that
// reject the key at an address from DNS may be strangers behind a stale record,
// so it looks again for a while before it lets that stand.
func Wait(ctx context.Context, l agent.Local, log hclog.Logger) (agent.Peers, error) {
	if !l.Policy.Asks {
		return agent.Peers{}, context.Cause(ctx)
	}
	w := waiter{Local: l, lookup: NewLookup(l.Request.Nameservers), log: log, started: time.Now()}
	var callers callers
	defer callers.stop()
	for {
		peers, err := w.pass(ctx)
		if err != nil {
			return peers, err
		}
		if w.tooEarly(peers) {
			log.Info("no peer is up yet, and a failed join would be costly; waiting for one")
			peers.Survey = w.awaitPeer(ctx, peers)
		}
		verdict := l.JudgeKey(peers)
		mayBeStrangers := verdict != nil && verdict.Fatal && verdict.MayBeStrangers && !l.Skips(agent.CheckGossipKey)
		if !mayBeStrangers || !l.Policy.LooksPastStrangers(time.Since(w.started)) {
			peers.Answers = inquire(ctx, l, peers, brief)
			return peers, context.Cause(ctx)
		}
		if !w.again {
			log.Warn("a peer disagrees on the key; looking again, in case a stale DNS record points to another cluster", "peer", verdict.Proof.Peer)
			w.again = true
		}
		systemd.Waiting("a peer disagrees on the gossip key")
		if caller, called := callers.await(ctx, l); called {
			// The survey pings the agent's own address, where nothing may hold on to the connection.
			callers.stop()
			if found := survey(ctx, l, []netip.AddrPort{caller}); found.List.Known() {
				log.Warn("an agent that shares the key has called, so those in DNS are strangers; joining that agent", "peer", caller)
				return agent.Peers{Explained: true, Survey: found, Caller: caller}, context.Cause(ctx)
			}
		}
	}
}

func (w waiter) tooEarly(peers agent.Peers) bool {
	return w.Policy.AwaitsRunningPeer(time.Since(w.started)) && peers.Survey != nil && neterr.Refused(peers.Survey.List.Err)
}

// awaitPeer asks the peers, and not DNS, until one is up or the time is over.
func (w waiter) awaitPeer(ctx context.Context, peers agent.Peers) *agent.Survey {
	for w.tooEarly(peers) && sleep(ctx, time.Second/2) {
		systemd.Waiting("waiting for a peer to be up")
		peers.Survey = survey(ctx, w.Local, peers.Round.Others)
	}
	return peers.Survey
}

func resolveOnce(ctx context.Context, l agent.Local, lookup dnswait.LookupFunc, limit time.Duration) dnswait.Round {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return dnswait.Resolve(ctx, lookup, l.Joins.Gating(), l.Network.IsSelf)
}

// patient gives a slow nameserver the time that Consul does, which a gate gives it over several rounds.
func patient(lookup dnswait.LookupFunc) dnswait.LookupFunc {
	const resolverTimeout = 5 * time.Second
	return func(ctx context.Context, name string) dnswait.Answer {
		start, answer := time.Now(), lookup(ctx, name)
		for os.IsTimeout(answer.Err) && time.Since(start) < resolverTimeout && sleep(ctx, ServerPause) {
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
