package handover

import (
	"context"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/hedge"
	rules "github.com/consul-init/consul-init/internal/rules/handover"
	"github.com/consul-init/consul-init/internal/rules/liveness"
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
	lists := p.readLists(ctx, p.peersToRead(former, leader))
	if len(lists) == 0 {
		return rules.Listing{}
	}
	p.list = rules.BestInformed(lists, p.subject, former)
	entry, listed := p.list.Named(former.Name)
	if !listed {
		return rules.Listing{From: p.list.From}
	}
	known := liveness.Known{Vacant: p.isVacant && entry.Addr == former.Addr}
	return rules.Listing{From: p.list.From, Entry: &entry, Presence: contact.Probe(ctx, p.lan, p.list, entry, known)}
}

// peersToRead gives a few, since any one may have gone, or missed the news.
// Clients are read only for want of servers, since many of them may have gone together.
func (p *pool) peersToRead(former gossip.Member, leader netip.AddrPort) []netip.AddrPort {
	const mostRead = 4
	if leader.IsValid() {
		return []netip.AddrPort{leader}
	}
	var servers, clients []netip.AddrPort
	for _, i := range rand.Perm(len(p.list.Members)) {
		m := p.list.Members[i]
		switch {
		case m.State != gossip.Alive || m.Name == former.Name || m.Addr == p.list.From:
		case m.IsServer():
			servers = append(servers, m.Addr)
		default:
			clients = append(clients, m.Addr)
		}
	}
	peers := append([]netip.AddrPort{p.list.From}, servers...)
	if len(servers) == 0 {
		peers = append(peers, clients...)
	}
	return peers[:min(len(peers), mostRead)]
}

// readLists takes the lists only of peers that are still in the pool: an address may have passed to another.
// Once one has replied, it does not wait long for the rest.
func (p *pool) readLists(ctx context.Context, peers []netip.AddrPort) []gossip.List {
	ctx, cancel := context.WithTimeout(ctx, questionTime)
	defer cancel()
	known := p.list
	lists := make([]gossip.List, len(peers))
	var reading sync.WaitGroup
	for i, peer := range peers {
		reading.Go(func() {
			list, err := p.lan.MembersDespiteLoss(ctx, peer)
			if err == nil && known.SharesMemberWith(list) {
				lists[i] = list
				time.AfterFunc(hedge.UsualReply, cancel)
			}
		})
	}
	reading.Wait()
	return slices.DeleteFunc(lists, func(list gossip.List) bool { return !list.From.IsValid() })
}
