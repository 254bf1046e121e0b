package gate

import (
	"context"
	"net/netip"
	"time"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// freshFor is how long what the gate has heard may be acted on.
const freshFor = 2 * time.Second

// Confirm applies the two rules that keep the gate shut once more, just before the exec.
// Since Wait, the node ID has been settled, and a handover may have taken minutes.
func (g *Gate) Confirm(ctx context.Context, s agent.Start) error {
	g.voters.SetID(s.ForeseenID())
	if err := g.holdAgain(ctx); err != nil {
		return err
	}
	return g.vetoAgain(ctx)
}

// vetoAgain applies the veto on another cluster once more, if a wait has followed the gate.
// Consul looks the join entries up anew, and they may lead elsewhere by now.
func (g *Gate) vetoAgain(ctx context.Context) error {
	hasClusterAndNames := g.local.Policy.Veto.LostAnswers > 0
	if g.passed == nil || !hasClusterAndNames || g.gaveUp || time.Since(g.passedAt) < freshFor {
		return nil
	}

	g.log.Info("looking again where the join entries lead, since time has passed")
	w := newWaiter(g, withOnlyTheVeto(g.local), time.Now())
	// Only the addresses at which our cluster has not answered are asked, so this mostly costs one lookup.
	for peer, reply := range g.passed.replies {
		if reply.status == Ours {
			w.replies[peer] = reply
			w.askedAt[peer] = time.Now()
		}
	}
	decision := w.run(ctx)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case decision.Rule == EmptyDisk:
		return g.giveUpOnElection(decision)
	case decision.Rule == Veto:
		return finding.FirstFailure(finding.Of(agent.CheckCluster, checks.OfAnotherCluster(decision.Peer)))
	}
	return nil
}

// withOnlyTheVeto has no patience at all, so the gate opens as soon as nothing keeps it shut.
func withOnlyTheVeto(l agent.Local) agent.Local {
	l.Policy.Patience = agent.PatienceRule{}
	l.Policy.Veto.OnKey = false
	return l
}

// statuses returns what the replies so far have shown.
func (r *record) statuses() map[netip.AddrPort]PeerStatus {
	statuses := map[netip.AddrPort]PeerStatus{}
	for peer, reply := range r.replies {
		statuses[peer] = reply.status
	}
	return statuses
}
