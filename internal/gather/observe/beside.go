package observe

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// Beside asks the local agent, all that its join entries give, and every server
// that any of those knows. Its error means that the local agent gave no member list.
func Beside(ctx context.Context, a running.Instance) (diagnosis.Cluster, error) {
	a = withWhatItTells(ctx, a)
	// A guess at settings that cannot be read would blame the cluster for it.
	const asItsUser = "Run doctor as the agent's user. If the file has changed since the agent started, mend it, or set CONSUL_HTTP_TOKEN to one with agent:read."
	var unreadable error
	if problems := slices.Concat(a.Config.FileProblems, a.Config.ArgumentProblems, a.Network.Problems); len(problems) > 0 {
		unreadable = exit.Errorf(exit.Unavailable, asItsUser, "the agent's settings cannot be read: %s (from %s)", problems[0].Cause, problems[0].Source)
	}
	switch {
	case !a.Network.Serf.IsValid() && unreadable != nil:
		return diagnosis.Cluster{}, unreadable
	case !a.Disk.V.Keyring.Known():
		return diagnosis.Cluster{}, exit.Errorf(exit.Unavailable, asItsUser, "the agent's gossip keys cannot be read: %v", a.Disk.V.Keyring.Err)
	}
	o, cancel := newObserver(ctx, a.Local, diagnosis.Running, a.RPC())
	defer cancel()
	o.own = a.Network.Reach()
	joins, lookup := a.Joins.Gating(), discover.With(a.Request.Programs, discover.NewLookup(nil))
	c := diagnosis.Cluster{Stage: diagnosis.Running, Now: time.Now(), Local: hostOf(a), Names: make([]diagnosis.Name, len(joins))}
	wrongPorts := make([][]diagnosis.WrongPort, len(joins))
	for i, peer := range joins {
		o.work.Go(func() {
			c.Names[i] = o.resolve(lookup, peer, o.askGossip)
			wrongPorts[i] = o.wrongPorts(c.Names[i])
		})
	}
	o.askWAN(&c.WAN)
	o.askGossip(o.own)
	var noRead error
	servesHTTP := o.askAPI(a, &c, &noRead)
	o.work.Wait()
	if ctx.Err() != nil {
		return c, context.Cause(ctx)
	}
	own := o.lists[o.own]
	if own.reach == diagnosis.Stopped && servesHTTP && len(a.Config.FileProblems) == 0 {
		own.self = diagnosis.Configured(a.Local).Member // Consul stops gossiping when it loses its name
		own.self.ID, own.self.Server = a.ID(), false
	} else if own.reach != diagnosis.Answers || !own.self.Addr.IsValid() {
		if len(a.Config.FileProblems) > 0 {
			return c, unreadable
		}
		return c, o.noAgent(own.reach)
	}
	c.Agents, c.Unasked = append([]diagnosis.ObservedAgent{o.agent(own.self, own)}, o.others()...), len(o.unasked)
	self := &c.Agents[0]
	self.Settings, self.WrongPorts, self.NoRead, c.CutOff = &a.Local, slices.Concat(wrongPorts...), cmp.Or(self.NoRead, noRead), o.cutOff()
	c.Votes, c.NoVotes = c.CurrentVotes()
	return c, nil
}

// withWhatItTells asks the agent for the settings that a broken file may have held.
func withWhatItTells(ctx context.Context, a running.Instance) running.Instance {
	if len(a.Config.FileProblems) == 0 {
		return a
	}
	ctx, cancel := context.WithTimeout(ctx, 400*time.Millisecond)
	defer cancel()
	if api, err := a.API(); err == nil {
		if _, err := api.Leader(ctx); err != nil && api.SendsToken() { // a token goes only to what has answered as Consul does
			return a
		}
		if self, err := api.Self(ctx); err == nil {
			if told, err := a.With(self.Flags); err == nil {
				told.Request, told.Joins = a.Request, a.Joins
				return told
			}
		}
	}
	return a
}

func (o *observer) noAgent(reach diagnosis.Reach) error {
	const elsewhere = "Run doctor beside the agent, with its own command line after -- or with none."
	switch reach {
	case diagnosis.OtherKey:
		return exit.Errorf(exit.Unavailable, "Its key has changed since it started, or doctor cannot read it. Run doctor as the agent's user.",
			"the agent at %v does not take the gossip key of its own settings", o.own)
	case diagnosis.Hangs:
		return exit.Errorf(exit.Unavailable, "It is stalled or still starting: read its log, or run doctor beside another agent.",
			"the agent at %v takes connections, and gives no answer in time", o.own)
	case diagnosis.Answers:
		return exit.Errorf(exit.Unavailable, elsewhere, "the agent at %v is not called %q", o.own, o.Config.NodeName.V)
	}
	return exit.Errorf(exit.Unavailable, "If it has stopped, `consul-init check -- consul agent ARGS` may say why. "+elsewhere, "no agent answers at %v", o.own)
}

// resolve leaves time to ask what DNS gave.
func (o *observer) resolve(lookup dnswait.LookupFunc, peer dnswait.Peer, ask func(netip.AddrPort)) diagnosis.Name {
	ctx, cancel := context.WithTimeout(o.ctx, 1500*time.Millisecond)
	defer cancel()
	name := diagnosis.Resolved(dnswait.Resolve(ctx, lookup, []dnswait.Peer{peer}, nil).Results[0])
	for _, addr := range name.Addrs[:min(len(name.Addrs), mostPerName)] {
		ask(addr)
	}
	return name
}
