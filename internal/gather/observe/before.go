package observe

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Before adds to what the gate has seen. stage is diagnosis.QuickLook or diagnosis.DryRun.
func Before(ctx context.Context, s agent.Start, stage diagnosis.Stage) diagnosis.Cluster {
	c := lookBefore(ctx, s, stage)
	// Agents that have just started, or are holding an election, disagree for a moment.
	if stage == diagnosis.DryRun && slices.ContainsFunc(diagnosis.Judge(c), func(v diagnosis.Conclusion) bool { return v.Code == finding.ClusterSplit }) {
		time.Sleep(500 * time.Millisecond)
		c = lookBefore(ctx, s, stage)
	}
	return c
}

func lookBefore(ctx context.Context, s agent.Start, stage diagnosis.Stage) diagnosis.Cluster {
	o, cancel := newObserver(ctx, s.Local, stage, contact.RPC(s.Local))
	defer cancel()
	o.gossip = contact.SettledGossip(s)
	c := diagnosis.Before(s, stage)
	if survey := s.Peers.Survey; survey != nil {
		o.takeOver(s, &c)
	}
	if s.Policy.Asks && stage == diagnosis.DryRun {
		o.askWAN(&c.WAN)
	}
	if survey := s.Peers.Survey; survey != nil && !survey.List.Known() && len(c.Names) > 0 {
		c.Agents[0].WrongPorts = o.wrongPorts(c.Names[0])
	}
	o.work.Wait()
	c.Agents, c.Unasked = append(c.Agents, o.others()...), len(o.unasked)
	return c
}

func (o *observer) takeOver(s agent.Start, c *diagnosis.Cluster) {
	survey, listed := s.Peers.Survey, s.Peers.Round.Others
	seen := func(list gossip.List) {
		once(o, o.lists, list.From, func(l *listing) {
			// Two agents that do not insist on their keys can talk, and still have different ones.
			if i := slices.IndexFunc(survey.Proofs, func(p gossip.KeyProof) bool { return p.Peer == list.From && !p.Agrees() }); i >= 0 {
				l.key = survey.Proofs[i].Match
			}
			l.reach = diagnosis.Answers
			o.follow(l, list)
		})
	}
	for _, proof := range survey.Proofs {
		if !proof.CanTalk {
			once(o, o.lists, proof.Peer, func(l *listing) { l.reach, l.key = diagnosis.OtherKey, proof.Match })
		}
	}
	for _, list := range survey.Foreign {
		// An address that only the snapshot remembers may long since be a stranger's.
		if !survey.List.Known() || slices.Contains(listed, list.From) {
			seen(list)
		}
	}
	if !survey.List.Known() {
		return
	}
	ours := survey.List.V
	seen(ours)
	if !o.Skips(agent.CheckCluster) {
		outside := slices.DeleteFunc(slices.Clone(listed), func(peer netip.AddrPort) bool {
			return slices.ContainsFunc(ours.Members, func(m gossip.Member) bool { return m.Addr == peer && m.Running() })
		})
		for _, peer := range outside[:min(len(outside), map[diagnosis.Stage]int{diagnosis.QuickLook: 2, diagnosis.DryRun: agent.MostAsked}[o.stage])] {
			o.askGossip(peer)
		}
	}
	switch {
	case o.Skips(agent.CheckACL) || !o.Token().V.IsSet() && !o.Config.AutoEncrypt.V || o.CreatesOwnToken():
	case !slices.Contains(listed, ours.From):
		c.Token = &agent.Fact[consulapi.Admission]{Err: errors.New("it goes only to the cluster of the join entries, and none of them answered")}
	default:
		o.work.Go(func() { c.Token = new(o.askAboutToken(o.liveServers(ours))) })
	}
}

// liveServers are those of a list that may be asked, first the one that gave it.
func (o *observer) liveServers(list gossip.List) (servers []diagnosis.Member) {
	for _, m := range list.Servers() {
		switch server := diagnosis.Listed(m); {
		case !server.Server || m.State != gossip.Alive || strings.EqualFold(m.Name, o.Config.NodeName.V) || o.Network.IsSelf(m.Addr):
		case m.Addr == list.From:
			servers = slices.Insert(servers, 0, server)
		default:
			servers = append(servers, server)
		}
	}
	return servers
}
