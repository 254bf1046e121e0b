package handover

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	rules "github.com/consul-init/consul-init/internal/rules/handover"
)

// questionTime is what one question may take.
const questionTime = time.Second

// pool is the actor for a real cluster.
type pool struct {
	subject    rules.Subject
	datacenter string
	// isVacant means that the former agent's address is this host's, and that no agent serves it.
	isVacant bool
	lan, wan gossip.Client
	rpc      consulapi.RPC

	// list is the newest member list. ownList is that of the agent itself, if it runs.
	list, ownList gossip.List
	// polls counts how often the servers were asked.
	polls int
}

func (p *pool) look(ctx context.Context, former gossip.Member, leader netip.AddrPort) rules.Listing {
	for _, peer := range p.peersToRead(former, leader) {
		if !p.readList(ctx, peer) {
			continue
		}
		entry, listed := p.list.Named(former.Name)
		if !listed {
			return rules.Listing{From: peer}
		}
		isVacant := p.isVacant && entry.Addr == former.Addr
		return rules.Listing{From: peer, Entry: &entry, Presence: contact.Probe(ctx, p.lan, p.list, entry, isVacant)}
	}
	return rules.Listing{}
}

// peersToRead has a few in reserve, since the peer that gave the last list may have gone, or stall.
// The servers come before the clients, of which many may have gone together.
func (p *pool) peersToRead(former gossip.Member, leader netip.AddrPort) []netip.AddrPort {
	const mostRead = 3
	if leader.IsValid() {
		return []netip.AddrPort{leader}
	}
	var servers, clients []netip.AddrPort
	for _, i := range rand.Perm(len(p.list.Members)) {
		m := p.list.Members[i]
		switch {
		case m.State != gossip.Alive || m.Name == former.Name:
		case m.IsServer():
			servers = append(servers, m.Addr)
		default:
			clients = append(clients, m.Addr)
		}
	}
	peers := slices.Concat([]netip.AddrPort{p.list.From}, servers, clients)
	return peers[:min(len(peers), mostRead)]
}

// readList takes the list only of a peer that is still in the pool: its address may have passed to another.
func (p *pool) readList(ctx context.Context, peer netip.AddrPort) bool {
	ctx, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	list, err := p.lan.MembersDespiteLoss(ctx, peer)
	if err != nil || !p.list.SharesMemberWith(list) {
		return false
	}
	p.list = list
	return true
}
