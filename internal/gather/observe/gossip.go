package observe

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// gossipAnswer is what a gossip address said.
type gossipAnswer struct {
	reach diagnosis.Reach
	key   gossip.KeyMatch
	listSummary
	// waiting is set if reach is diagnosis.Waiting.
	waiting *diagnosis.ObservedAgent
}

// pulled is the outcome of asking for a member list. It has a list only if reach is diagnosis.Answers.
type pulled struct {
	list  gossip.List
	reach diagnosis.Reach
	key   gossip.KeyMatch
	// gate is the reply of a server that consul-init holds back. Its reach is diagnosis.Stopped.
	gate *gossip.WaitingError
}

// askGossip pulls the member list at addr in the background, and follows it.
func (o *observer) askGossip(addr netip.AddrPort) {
	if o.Network.IsSelf(addr) {
		addr = o.ownAddr
	}
	if !addr.IsValid() { // the local agent has yet to start
		return
	}

	askOnce(o, o.gossipAnswers, addr, func(answer *gossipAnswer) {
		got := o.pull(o.gossip, addr)
		answer.reach = got.reach
		answer.key = got.key
		if got.reach == diagnosis.Answers {
			answer.listSummary = o.summarize(got.list)
			o.follow(got.list, answer.listSummary)
		}
		// Before a start, the gate itself deals with the servers that wait.
		if got.gate != nil && o.stage == diagnosis.Running {
			o.noteWaiting(addr, got.gate, answer)
		}
	})
}

// noteWaiting reads what a waiting server says of itself, and asks the voters of its log.
func (o *observer) noteWaiting(addr netip.AddrPort, gate *gossip.WaitingError, answer *gossipAnswer) {
	report := new(election.Server)
	if err := json.Unmarshal(gate.Report, report); err != nil {
		report = nil
	}
	waiting := diagnosis.Reported(addr, gate.Datacenter, report)
	answer.reach = diagnosis.Waiting
	answer.waiting = &waiting
	if waiting.Raft != nil {
		o.askRaftPeers(waiting.Raft.Peers, gate.Datacenter)
	}
}

// pull asks addr for its member list. If none comes, it finds out why.
func (o *observer) pull(client gossip.Client, addr netip.AddrPort) pulled {
	ctx, cancel := o.oneQuestion()
	defer cancel()

	connecting, stopConnecting := context.WithTimeout(ctx, o.limits.connect)
	defer stopConnecting()
	conn, err := o.dial(connecting, addr)
	switch {
	case neterr.Refused(err):
		return pulled{reach: diagnosis.Stopped}
	case err != nil:
		return pulled{reach: diagnosis.Unreachable}
	}

	list, err := client.MembersOver(ctx, conn, addr)
	if err == nil {
		return pulled{list: list, reach: diagnosis.Answers}
	}
	if gate, waitsAtGate := errors.AsType[*gossip.WaitingError](err); waitsAtGate {
		return pulled{reach: diagnosis.Stopped, gate: gate}
	}

	proof, err := client.ProveKey(ctx, addr)
	switch {
	case ctx.Err() != nil:
		return pulled{reach: diagnosis.Hangs}
	case err == nil && !proof.CanTalk:
		return pulled{reach: diagnosis.OtherKey, key: proof.Match}
	}
	return pulled{reach: diagnosis.Garbled}
}

// follow asks the agents that a member list leads to.
func (o *observer) follow(list gossip.List, summary listSummary) {
	if list.From == o.ownAddr && o.withOwnList != nil {
		o.work.Go(func() { o.withOwnList(list) })
	}
	if summary.namesake != nil {
		o.askGossip(summary.namesake.Addr)
	}
	if !summary.self.Addr.IsValid() {
		o.noteAlias(list.From)
		o.findPublishedPort(list.From, summary.servers)
	}
	if o.stage == diagnosis.Running && list.Datacenter() == o.Config.Datacenter.V {
		for _, member := range o.membersToTrace(list) {
			o.traceRoute(list, member)
		}
	}

	servers := o.serversToAsk(summary)
	if o.stage == diagnosis.QuickLook && len(servers) > 0 {
		o.askRaft(servers[0])
		return
	}
	for _, server := range servers {
		o.askGossip(server.Addr)
		o.askRaft(server)
	}
}

func (o *observer) noteAlias(addr netip.AddrPort) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.aliases) < mostPerName {
		o.aliases = append(o.aliases, addr)
	}
}
