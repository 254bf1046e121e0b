package bootstrap

import (
	"context"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/cluster"
	"github.com/consul-init/consul-init/internal/exit"
)

// How long a single round may take where there is no gate: long enough in a dry
// run to tell why a name fails, and short where it only delays the agent.
const (
	dryRunLookup = 8 * time.Second
	sideLookup   = time.Second
)

const headlessHint = "Check the name, and that the peers are being started. In Kubernetes the StatefulSet needs " +
	"podManagementPolicy: Parallel, and its headless Service publishNotReadyAddresses: true."

// waitForPeers runs the gate, or one round where there is nothing to wait for,
// and asks the peers that it found.
func (a *agent) waitForPeers(ctx context.Context) error {
	peers := a.gatePeers()
	if a.skips(checkPeers) || a.opts.Offline || len(peers) == 0 || len(peers) > dnswait.MaxPeers {
		return context.Cause(ctx)
	}
	lookup, surveyor := newLookup(a.opts.Nameservers), a.newSurveyor()

	if p := a.policy(); a.purpose != forCheck && a.mustWait(p) {
		if err := a.runGate(ctx, p, lookup, surveyor); err != nil {
			return err
		}
	} else {
		limit := sideLookup
		if a.purpose == forCheck {
			limit = dryRunLookup
		}
		once, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		a.round = dnswait.Resolve(once, lookup, peers, a.network.IsSelf)
	}
	if len(a.round.Others) > 0 {
		a.survey = surveyor.result(ctx, a.round.Others)
	}
	return context.Cause(ctx)
}

func newLookup(nameservers []string) dnswait.LookupFunc {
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

func (a *agent) runGate(ctx context.Context, p policy, lookup dnswait.LookupFunc, surveyor *surveyor) error {
	a.log.Info("waiting for peers", "need", p.need, "streak", a.opts.Streak, "timeout", p.timeout)
	start, progress := time.Now(), progressLog{log: a.log, need: p.need}
	gate := dnswait.Gate{
		Lookup: lookup, Peers: a.gatePeers(), IsSelf: a.network.IsSelf,
		Need: p.need, Streak: a.opts.Streak, Interval: a.opts.Interval, Timeout: p.timeout, Patience: p.patience,
		Confirm: a.confirmation(p, surveyor.asker),
		Observe: func(round dnswait.Round, streak int) {
			progress.observe(round, streak)
			if streak > 0 {
				surveyor.startEarly(ctx, round.Others)
			}
		},
	}
	// Servers are few and everything waits for them, so they may ask more often.
	if p.role != client {
		gate.MaxInterval = 400 * time.Millisecond
	}
	verdict, round, err := gate.Wait(ctx)
	if err != nil {
		return err
	}
	a.round = round
	facts := []any{"found", len(round.Others), "waited", time.Since(start).Round(time.Millisecond)}
	switch verdict {
	case dnswait.Steady:
		a.log.Info("peers are steady", facts...)
	case dnswait.Confirmed:
		if len(round.Others) == 0 {
			a.log.Warn("peers do not resolve, but one that the serf snapshot remembers is running", "status", round)
		} else {
			a.log.Info("a peer is already running", facts...)
		}
	case dnswait.Relaxed:
		a.log.Info("one steady peer will do, since a seed name or a ClusterIP gives no more", facts...)
	case dnswait.Seed:
		a.log.Warn("every peer name gives only this server: starting as the seed that the others join", facts...)
	case dnswait.TimedOut:
		failure := exit.Errorf(exit.Unavailable, timeoutHint(round),
			"peers: %d other agent(s) did not resolve %d times in a row within %v (%v)", p.need, a.opts.Streak, p.timeout, round)
		if p.onTimeout == OnTimeoutFail {
			return failure
		}
		a.log.Warn(failure.Cause + "; starting all the same, and Consul will keep trying")
	}
	return nil
}

func timeoutHint(last dnswait.Round) string {
	if slices.ContainsFunc(last.Results, isWildcard) {
		return wildcardHint
	}
	return headlessHint
}

// confirmation lets a running peer shorten a server's wait. A voter that sat out
// a DNS outage beside peers that it remembers could be removed by autopilot.
func (a *agent) confirmation(p policy, asker cluster.Asker) func(context.Context, []netip.AddrPort) dnswait.Evidence {
	if p.insists || p.role == client {
		return nil
	}
	return func(ctx context.Context, others []netip.AddrPort) dnswait.Evidence {
		switch {
		case p.role == serverWithState && (cluster.AnyListens(ctx, others) || cluster.AnyListens(ctx, a.disk.remembered)):
			return dnswait.OpenNow
		case p.role == newServer && len(others) < p.need && asker.HasLeader(ctx, others):
			return dnswait.OneIsEnough
		}
		return dnswait.NoEvidence
	}
}
