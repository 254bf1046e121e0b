package observe

import (
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// settleTime is how long agents that have just started, or are holding an election, may disagree.
const settleTime = 500 * time.Millisecond

// Before adds to what the gate has seen. stage is diagnosis.QuickLook or diagnosis.DryRun.
func Before(ctx context.Context, s agent.Start, stage diagnosis.Stage) diagnosis.Cluster {
	c := lookBefore(ctx, s, stage)
	if stage == diagnosis.DryRun && seemsSplit(c) {
		time.Sleep(settleTime)
		return lookBefore(ctx, s, stage)
	}
	return c
}

func seemsSplit(c diagnosis.Cluster) bool {
	return slices.ContainsFunc(diagnosis.Judge(c), func(f diagnosis.Conclusion) bool { return f.Code == finding.ClusterSplit })
}

func lookBefore(ctx context.Context, s agent.Start, stage diagnosis.Stage) diagnosis.Cluster {
	o, cancel := newObserver(ctx, viewpoint{Local: s.Local, stage: stage}, contact.RPC(s.Local))
	defer cancel()
	o.gossip = contact.SettledGossip(s)
	c := diagnosis.Before(s, stage)

	surveyed := s.Peers.Survey != nil
	metCluster := surveyed && s.Peers.Survey.List.Known()
	if surveyed {
		o.adoptSurvey(s.Peers)
	}
	if metCluster {
		ours := s.Peers.Survey.List.V
		o.askOutsiders(ours, s.Peers.Round.Others)
		o.checkToken(ours, s.Peers.Round.Others, &c)
	}
	if s.Policy.Asks && stage == diagnosis.DryRun {
		o.askWAN(&c.WAN)
	}
	if surveyed && !metCluster && len(c.JoinEntries) > 0 {
		c.Agents[0].WrongPorts = o.wrongPorts(c.JoinEntries[0])
	}
	o.work.Wait()

	c.Agents = append(c.Agents, o.otherAgents()...)
	c.Unasked = o.countUnasked()
	return c
}

// adoptSurvey takes the answers that the gate already has, so that those peers are not asked again.
func (o *observer) adoptSurvey(peers agent.Peers) {
	survey := peers.Survey
	for _, proof := range survey.Proofs {
		if proof.CanTalk {
			continue
		}
		askOnce(o, o.gossipAnswers, proof.Peer, func(answer *gossipAnswer) {
			answer.reach = diagnosis.OtherKey
			answer.key = proof.Match
		})
	}

	for _, list := range survey.Foreign {
		// An address that no join entry gives comes from the serf snapshot, and may have passed to another cluster.
		if !survey.List.Known() || slices.Contains(peers.Round.Others, list.From) {
			o.adoptList(list, survey.Proofs)
		}
	}
	if survey.List.Known() {
		o.adoptList(survey.List.V, survey.Proofs)
	}
}

func (o *observer) adoptList(list gossip.List, proofs []gossip.KeyProof) {
	askOnce(o, o.gossipAnswers, list.From, func(answer *gossipAnswer) {
		answer.reach = diagnosis.Answers
		// Two agents that do not insist on their keys can talk, and still have different ones.
		keyDiffers := func(p gossip.KeyProof) bool { return p.Peer == list.From && !p.Agrees() }
		if i := slices.IndexFunc(proofs, keyDiffers); i >= 0 {
			answer.key = proofs[i].Match
		}
		answer.listSummary = o.summarize(list)
		o.follow(list, answer.listSummary)
	})
}

// askOutsiders asks a few addresses of the join entries that are not in our pool. They may be a second cluster.
func (o *observer) askOutsiders(ours gossip.List, joinAddrs []netip.AddrPort) {
	if o.Skips(agent.CheckCluster) {
		return
	}
	most := agent.MostAsked
	if o.stage == diagnosis.QuickLook {
		most = 2
	}
	outsiders := slices.DeleteFunc(slices.Clone(joinAddrs), ours.RunsAt)
	for _, peer := range atMost(most, outsiders) {
		o.askGossip(peer)
	}
}
