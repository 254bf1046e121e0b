package gate

import (
	"context"
	"strings"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/liveness"
)

// probeRivals finds out whether the members that hold this agent's name or ID still run.
func (a asker) probeRivals(ctx context.Context, client gossip.Client, list gossip.List) (namesake, holder *agent.ProbedMember) {
	var both sync.WaitGroup
	both.Go(func() { namesake = a.probeNamesake(ctx, client, list) })
	both.Go(func() { holder = a.probeHolderOfID(ctx, client, list) })
	both.Wait()
	return namesake, holder
}

func (a asker) probeNamesake(ctx context.Context, client gossip.Client, list gossip.List) *agent.ProbedMember {
	entry, listed := list.Named(a.Config.NodeName.V)
	if !listed {
		return nil
	}
	presence := contact.Probe(ctx, client, list, entry, liveness.Known{Vacant: a.IsVacant(entry.Addr), Urgent: a.isNeeded()})
	return &agent.ProbedMember{Member: entry, Presence: presence}
}

// probeHolderOfID prefers a live one, if several members of other names have the agent's ID.
func (a asker) probeHolderOfID(ctx context.Context, client gossip.Client, list gossip.List) *agent.ProbedMember {
	ctx, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	id := a.LikelyID()
	var holder *agent.ProbedMember
	for _, m := range list.Members {
		if m.State == gossip.Left || m.ID() != id || strings.EqualFold(m.Name, a.Config.NodeName.V) {
			continue
		}
		holder = &agent.ProbedMember{Member: m, Presence: client.Ping(ctx, m.Addr, m.Name)}
		if holder.Presence == gossip.Present {
			break
		}
	}
	return holder
}
