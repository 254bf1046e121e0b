package followup

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/kin"
)

const (
	lifetime                 = 15 * time.Minute
	firstPause, longestPause = 200 * time.Millisecond, 5 * time.Second
	callTime                 = 2 * time.Second
	// An address that the gate met may pass to another agent.
	metFor = 30 * time.Second
)

type followUp struct {
	job
	client gossip.Client
	lookup dnswait.LookupFunc
	log    hclog.Logger
	warned map[string]bool
}

func (f *followUp) run(ctx context.Context) {
	for started, pause := time.Now(), firstPause; time.Since(started) < lifetime; pause = min(pause*3/2, longestPause) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause*3/4 + rand.N(pause/2)):
		}
		if time.Since(started) > metFor {
			f.Met = nil
		}
		if f.look(ctx) {
			return
		}
	}
	f.log.Warn("giving up: the agent still knows too few servers. Run `consul-init doctor` to see why.", "need", f.Servers)
}

// look joins one peer at a time, and judges the next by what the agent has become,
// so that a blank server never bridges two clusters.
func (f *followUp) look(ctx context.Context) (done bool) {
	list, ours, err := f.observe(ctx)
	if err != nil || f.isDone(list, ours) {
		return err == nil
	}
	for _, theirs := range f.otherPools(ctx, list) {
		if list, ours, err = f.observe(ctx); err != nil || f.isDone(list, ours) {
			return err == nil
		}
		if !lists(list, theirs.From) {
			f.consider(ctx, list, ours, theirs)
		}
	}
	return false
}

func (f *followUp) isDone(list gossip.List, ours kin.Side) bool {
	switch servers := len(list.Servers()); {
	case servers >= f.Servers:
		f.log.Info("the agent knows enough servers", "servers", servers)
	// Raft finds its peers by address, so an agent that gossips with none of them can have a leader too.
	case ours.Leader.IsValid() && 2*servers > f.Servers:
		f.log.Info("the agent has a leader", "leader", ours.Leader)
	default:
		return false
	}
	return true
}

// observe fails while Consul is still starting.
func (f *followUp) observe(ctx context.Context) (gossip.List, kin.Side, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	list, err := f.client.Members(ctx, f.Self.Reach())
	if err != nil || len(list.Servers()) >= f.Servers {
		return list, kin.Side{}, err
	}
	// The host may have no route to the address that it advertises.
	near := gossip.List{Members: slices.Clone(list.Members)}
	for i, m := range near.Members {
		if m.Addr == f.Self.Member() {
			near.Members[i].Addr = f.Self.Reach()
		}
	}
	ours := kin.Polled(near, f.RPC.Poll(ctx))
	stored, err := raftlog.Servers(machine.Local().Disk, f.DataDir)
	switch {
	case len(ours.Known) == 0: // a client that knows no server
		ours.Blank = true
	case len(stored) > 0:
		ours.Blank, ours.Raft = false, kin.Stored(stored)
	case err == nil && len(ours.Known) == 1:
		ours.Blank = true
	}
	return list, ours, nil
}

// otherPools pulls the lists of a few peers that the agent does not know.
func (f *followUp) otherPools(ctx context.Context, ours gossip.List) []gossip.List {
	peers := slices.Concat(f.Met, dnswait.Resolve(ctx, f.lookup, f.Peers, f.Self.IsSelf).Others)
	slices.SortFunc(peers, netip.AddrPort.Compare)
	peers = slices.DeleteFunc(slices.Compact(peers), func(peer netip.AddrPort) bool { return lists(ours, peer) })
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	ctx, cancel := context.WithTimeout(ctx, callTime/2)
	defer cancel()
	pools := make([]gossip.List, min(len(peers), agent.MostAsked))
	var wg sync.WaitGroup
	for i := range pools {
		wg.Go(func() { pools[i], _ = f.client.Members(ctx, peers[i]) })
	}
	wg.Wait()
	// A ClusterIP is never a member's own address, so only its list shows that it leads to our pool.
	return slices.DeleteFunc(pools, func(pool gossip.List) bool {
		return !slices.ContainsFunc(pool.Members, func(m gossip.Member) bool { return m.Running() && !lists(ours, m.Addr) })
	})
}

func lists(list gossip.List, addr netip.AddrPort) bool {
	return slices.ContainsFunc(list.Members, func(m gossip.Member) bool { return m.Addr == addr && m.Running() })
}

func (f *followUp) consider(ctx context.Context, list gossip.List, ours kin.Side, theirs gossip.List) {
	asking, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	err := gossip.Joinable(list, theirs)
	if err == nil {
		switch kin.WhosePool(ours, theirs, f.RPC.Poll(asking)) {
		case kin.Ours:
			err = f.join(ctx, list, theirs)
		case kin.Another:
			err = errors.New("it belongs to another cluster")
		default:
			err = errors.New("nothing shows that it belongs to this cluster")
		}
	}
	switch {
	case err == nil:
		f.log.Info("joined the agent to a peer", "peer", theirs.From)
	case !neterr.Refused(err) && !f.warned[theirs.From.String()+err.Error()] && ctx.Err() == nil:
		f.warned[theirs.From.String()+err.Error()] = true
		f.log.Warn("not joining the agent to a peer", "peer", theirs.From, "error", err)
	}
}

// join prefers Consul's own, the only one that keeps old user events from being delivered again.
func (f *followUp) join(ctx context.Context, ours, theirs gossip.List) error {
	api, err := f.API.Anonymous()
	if err == nil {
		calling, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		// A refused connection means that Consul has yet to open its API.
		if err = api.Join(calling, theirs.From); err == nil || neterr.Refused(err) {
			return err
		}
	}
	if f.WatchesEvents {
		return errors.New("the agent's API does not permit it, and any other way would run its event watches again. Run `consul join " + theirs.From.String() + "` there")
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return f.client.Introduce(ctx, ours, theirs)
}
