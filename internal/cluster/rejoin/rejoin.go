// Package rejoin joins a running agent to what its join entries now give, if that
// is its cluster. Consul stops trying after its first join, even if that reached only itself.
package rejoin

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/samecluster"
)

const callTime = 2 * time.Second

// Loop joins one agent to the other pools of its cluster.
type Loop struct {
	contact.Joiner
	// Remembered are the servers that a client has known. With NeverBlank, one that knows none does not count as blank.
	Remembered []samecluster.Server
	NeverBlank bool
	// Joins counts those that were made.
	Joins int

	log    hclog.Logger
	client gossip.Client
	lookup dnswait.LookupFunc
	warned map[string]bool
}

// New returns a Loop that has not looked yet.
func New(j contact.Joiner, log hclog.Logger) *Loop {
	return &Loop{
		Joiner: j, log: log, warned: map[string]bool{},
		client: gossip.Client{Keys: j.Keys, VerifyIncoming: j.VerifyIncoming, VerifyOutgoing: j.VerifyOutgoing},
		lookup: discover.With(j.Programs, discover.Patient(discover.NewLookup(j.Nameservers))),
	}
}

// Look joins one peer at a time, and judges the next by what the agent has become,
// so that a blank server never bridges two clusters.
func (f *Loop) Look(ctx context.Context) (done bool) {
	list, ours, err := f.observe(ctx)
	if err != nil || f.isDone(list, ours) {
		return err == nil
	}
	for _, theirs := range f.otherPools(ctx, list, slices.Concat(f.Met, dnswait.Resolve(ctx, f.lookup, f.Peers, f.Self.IsSelf).Others)) {
		if list, ours, err = f.observe(ctx); err != nil || f.isDone(list, ours) {
			return err == nil
		}
		if !list.RunsAt(theirs.From) {
			f.consider(ctx, list, ours, theirs, func(ctx context.Context, ours samecluster.Side, theirs gossip.List) samecluster.Relation {
				return contact.WhosePool(ctx, f.RPC, ours, theirs)
			})
		}
	}
	return false
}

func (f *Loop) isDone(list gossip.List, ours samecluster.Side) bool {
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
func (f *Loop) observe(ctx context.Context) (gossip.List, samecluster.Side, error) {
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	list, err := f.client.Members(ctx, f.Self.Reach())
	if err != nil || len(list.Servers()) >= f.Servers {
		return list, samecluster.Side{}, err
	}
	// The host may have no route to the address that it advertises.
	near := gossip.List{Members: slices.Clone(list.Members)}
	for i, m := range near.Members {
		if m.Addr == f.Self.Member() {
			near.Members[i].Addr = f.Self.Reach()
		}
	}
	ours := contact.Side(ctx, f.RPC, near)
	stored, err := raftlog.Servers(machine.Local().Disk, f.DataDir)
	switch {
	case len(ours.Known) == 0: // a client that knows no server
		ours.Blank, ours.Known = !f.NeverBlank, f.Remembered
	case len(stored) > 0:
		ours.Blank, ours.Raft = false, samecluster.Stored(stored)
	case err == nil && len(ours.Known) == 1:
		ours.Blank = true
	default:
		ours.Known = append(ours.Known, f.Remembered...)
	}
	return list, ours, nil
}

// otherPools pulls the lists of a few peers that the agent does not know.
func (f *Loop) otherPools(ctx context.Context, ours gossip.List, peers []netip.AddrPort) []gossip.List {
	peers = slices.SortedFunc(slices.Values(peers), netip.AddrPort.Compare)
	ctx, cancel := context.WithTimeout(ctx, callTime/2)
	defer cancel()
	pools := slices.Collect(f.client.MembersOfEach(ctx, contact.Sample(slices.DeleteFunc(slices.Compact(peers), ours.RunsAt))))
	// A ClusterIP is never a member's own address, so only its list shows that it leads to our pool.
	return slices.DeleteFunc(pools, func(pool gossip.List) bool {
		return !slices.ContainsFunc(pool.Members, func(m gossip.Member) bool { return m.Running() && !ours.RunsAt(m.Addr) })
	})
}

// consider joins the pool if whose finds it ours. tooEarly means that Consul has yet to open its API.
func (f *Loop) consider(ctx context.Context, list gossip.List, ours samecluster.Side, theirs gossip.List, whose func(context.Context, samecluster.Side, gossip.List) samecluster.Relation) (tooEarly bool) {
	asking, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	err := gossip.Joinable(list, theirs)
	if err == nil {
		switch whose(asking, ours, theirs) {
		case samecluster.Ours:
			err = f.join(ctx, list, theirs)
		case samecluster.Another:
			err = errors.New("it belongs to another cluster")
		default:
			err = errors.New("nothing shows that it belongs to this cluster")
		}
	}
	switch {
	case err == nil:
		f.Joins++
		f.log.Info("joined the agent to a peer", "peer", theirs.From)
	case !neterr.Refused(err) && !f.warned[theirs.From.String()+err.Error()] && ctx.Err() == nil:
		f.warned[theirs.From.String()+err.Error()] = true
		f.log.Warn("not joining the agent to a peer", "peer", theirs.From, "error", err)
	}
	return neterr.Refused(err)
}

// join prefers Consul's own, the only one that keeps old user events from being delivered again.
func (f *Loop) join(ctx context.Context, ours, theirs gossip.List) error {
	api, err := f.API.Anonymous()
	if err == nil {
		calling, cancel := context.WithTimeout(ctx, callTime)
		defer cancel()
		// A refused connection means that Consul has yet to open its API. A timeout means that its own join hangs in a lookup.
		if err = api.Join(calling, theirs.From); err == nil || neterr.Refused(err) {
			return err
		}
	}
	// Serf's clock starts at 1, and a pool that is still there has had no event.
	if f.WatchesEvents && theirs.EventClock() != 1 {
		return errors.New("the agent's API does not permit it or is busy, and any other way would run its event watches again. Run `consul join " + theirs.From.String() + "` there")
	}
	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	return f.client.Introduce(ctx, ours, theirs)
}
