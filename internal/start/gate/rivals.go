package gate

import (
	"context"
	"strings"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// findRivals looks at the members that hold this agent's name or ID.
func findRivals(ctx context.Context, l agent.Local, client gossip.Client, list gossip.List) (namesake, holder *agent.ProbedMember) {
	name, id := l.Config.NodeName.V, l.LikelyID()
	var wg sync.WaitGroup
	if m, listed := list.Named(name); listed {
		wg.Go(func() { namesake = l.Probed(m, contact.Probe(ctx, client, list, m, l.IsVacant(m.Addr))) })
	}
	pinging, cancel := context.WithTimeout(ctx, askingTime)
	defer cancel()
	for _, m := range list.Members {
		if m.State != gossip.Left && m.ID() == id && !strings.EqualFold(m.Name, name) && (holder == nil || holder.Presence != gossip.Present) {
			holder = &agent.ProbedMember{Member: m, Presence: client.Ping(pinging, m.Addr, m.Name)}
		}
	}
	wg.Wait()
	return namesake, holder
}
