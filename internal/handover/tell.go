package handover

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
)

const (
	longestTelling = 5 * time.Second
	// No check and no vote depends on the WAN pool, so it may not hold the agent up.
	longestWANTelling = 500 * time.Millisecond
)

func (p *pool) tell(ctx context.Context, former gossip.Member, leader netip.AddrPort) error {
	ctx, cancel := context.WithTimeout(ctx, longestTelling)
	defer cancel()

	var wan sync.WaitGroup
	defer wan.Wait()
	switch {
	case p.subject.Runs:
		// The WAN pool is left to Consul, since there the entry with this ID may be the running agent's own.
		if err := p.lan.Outbid(ctx, p.ownList, former); err != nil {
			return err
		}
	case former.IsServer():
		wan.Go(func() { p.tellWAN(ctx, former) })
	}

	if !leader.IsValid() {
		return p.lan.Handover(ctx, gossip.LAN, p.list.From, former)
	}
	return p.lan.Handover(ctx, gossip.LAN, p.list.From, former, leader)
}

// tellWAN needs no proof of its own: the entry with the same ID is the same process as the one
// that the LAN has lost. If it fails, Consul frees the name there in its own time.
func (p *pool) tellWAN(ctx context.Context, former gossip.Member) {
	ctx, cancel := context.WithTimeout(ctx, longestWANTelling)
	defer cancel()
	var servers []netip.AddrPort
	for _, server := range p.list.Servers() {
		if addr, has := server.Port("wan_join_port"); has && server.Name != former.Name {
			servers = append(servers, addr)
		}
	}
	for list := range p.wan.MembersOfEach(ctx, contact.Sample(servers)) {
		entry, listed := list.Named(former.Name + "." + p.datacenter)
		if listed && entry.ID() == former.ID() {
			_ = p.wan.Handover(ctx, gossip.WAN, list.From, entry)
			return
		}
	}
}
