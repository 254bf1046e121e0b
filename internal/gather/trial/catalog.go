package trial

import (
	"context"
	"slices"
	"sync"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// registration compares the catalog with what the agent holds. Where ACLs hide
// those, it asks the servers whether the agent's tokens allow it to register them.
func (t *Trial) registration(ctx context.Context) outcome.Registration {
	var ownToken *outcome.Refusal
	var asking sync.WaitGroup
	asking.Go(func() { ownToken = t.judgeOwnToken(ctx) })

	found := t.compareCatalog(ctx)
	if found.Node == consulapi.NodeUnseen && !found.ShownAll {
		found.Node = t.nodeByOwnToken(ctx)
	}
	if !found.ShownAll || len(found.Unsynced) > 0 {
		found.OtherTokens = t.judgeOtherTokens(ctx)
	}
	if found.Node != consulapi.NodeByAgent || differs(found) {
		found.Uptime = running.Uptime()
	}

	asking.Wait()
	found.OwnToken = ownToken
	return found
}

// compareCatalog counts a difference only if a second reading shows it too, since a sync may be under way.
func (t *Trial) compareCatalog(ctx context.Context) outcome.Registration {
	if t.api == nil {
		return outcome.Registration{Problem: "the agent's HTTP API cannot be used: " + t.apiErr.Error()}
	}

	first := t.compareOnce(ctx)
	if !differs(first) {
		return first
	}
	if !hasTimeToRepeat(ctx) {
		return outcome.Registration{Node: first.Node, Problem: outcome.ErrNoTime.Error()}
	}

	second := t.compareOnce(ctx)
	second.Unsynced = inBoth(first.Unsynced, second.Unsynced)
	second.Leftovers = inBoth(first.Leftovers, second.Leftovers)
	return second
}

func differs(r outcome.Registration) bool { return len(r.Unsynced) > 0 || len(r.Leftovers) > 0 }

func inBoth(first, second []string) []string {
	inFirst := map[string]bool{}
	for _, what := range first {
		inFirst[what] = true
	}
	return slices.DeleteFunc(second, func(what string) bool { return !inFirst[what] })
}

func (t *Trial) compareOnce(ctx context.Context) outcome.Registration {
	local, err := t.api.LocalRegistrations(ctx)
	if err != nil {
		return outcome.Registration{Problem: err.Error()}
	}
	node, listed, err := t.api.CatalogRegistrations(ctx, t.agent.Config.NodeName.V)
	if err != nil {
		return outcome.Registration{Node: node, Problem: err.Error()}
	}

	found := outcome.Registration{
		Node:     node,
		ShownAll: t.isShownAll(ctx, node),
		Services: len(local.Services),
		Checks:   len(local.Checks),
	}
	if !found.ShownAll {
		found.Problem = t.api.TokenAdvice("node:read and service:read")
		if t.userMeansOtherAgent {
			found.Problem = "CONSUL_HTTP_ADDR does not lead to this agent, so no token was sent"
		}
	}

	// An agent that denies by default hides from its own lists what the servers hide from the catalog.
	isFilteredAlike := t.agent.Config.DeniesByDefault() && node != consulapi.NodeUnseen
	if found.ShownAll || isFilteredAlike {
		found.Unsynced = outcome.Unsynced(local, listed)
	}
	// With less access, the agent's lists may hide what servers with a laxer default_policy show.
	if found.ShownAll {
		found.Leftovers = outcome.Leftovers(local, listed)
	}
	return found
}

// isShownAll reports whether the API's token is proved to read the node and every service.
func (t *Trial) isShownAll(ctx context.Context, node consulapi.NodeState) bool {
	if !t.list.EnforcesACLs() {
		return true
	}
	if !t.agent.Config.DeniesByDefault() {
		// Such an agent says yes to everything, whatever the servers' policy is. So only what they show is proof.
		servers, _ := t.api.CatalogServers(ctx)
		return node != consulapi.NodeUnseen && len(servers) > 0
	}

	denied, err := t.api.Authorize(ctx,
		consulapi.Permission{Resource: "node", Access: "read", Name: t.agent.Config.NodeName.V},
		consulapi.Permission{Resource: "service", Access: "read"})
	return err == nil && len(denied) == 0
}
