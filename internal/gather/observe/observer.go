package observe

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	mostAgents = 64
	// mostPerName spares a cluster whose join entry lists every client. One agent
	// is enough to lead to its servers.
	mostPerName = 16
)

// effort bounds the questions.
type effort struct {
	// all is for the whole look, answer for one question, and connect for a port that a firewall keeps silent.
	all, answer, connect time.Duration
	// silence is how long UDP gets before a question over TCP, and again after it.
	silence time.Duration
}

// A glance only ever leads to a warning, so it must not hold up an agent that is about to start.
func effortAt(stage diagnosis.Stage) effort {
	if stage == diagnosis.QuickLook {
		return effort{all: time.Second, answer: 300 * time.Millisecond, connect: 50 * time.Millisecond, silence: 120 * time.Millisecond}
	}
	return effort{all: 2500 * time.Millisecond, answer: 2500 * time.Millisecond, connect: 1500 * time.Millisecond, silence: 500 * time.Millisecond}
}

// observer follows each new address as soon as it is known, so that an agent
// that hangs holds no other up.
type observer struct {
	agent.Local
	effort
	stage  diagnosis.Stage
	gossip gossip.Client
	rpc    consulapi.RPC
	// own is where the local agent answers, if it runs.
	own netip.AddrPort

	ctx  context.Context
	work sync.WaitGroup

	mu       sync.Mutex
	lists    map[netip.AddrPort]*listing
	statuses map[netip.AddrPort]*status
	routes   map[netip.AddrPort]*route
	// aliases gave a list in which no member has that address.
	aliases, unasked []netip.AddrPort
}

func newObserver(ctx context.Context, l agent.Local, stage diagnosis.Stage, rpc consulapi.RPC) (*observer, context.CancelFunc) {
	o := &observer{
		Local: l, effort: effortAt(stage), stage: stage, gossip: contact.Gossip(l), rpc: rpc,
		lists: map[netip.AddrPort]*listing{}, statuses: map[netip.AddrPort]*status{}, routes: map[netip.AddrPort]*route{},
	}
	var cancel context.CancelFunc
	o.ctx, cancel = context.WithTimeout(ctx, o.all)
	o.rpc.ConnectTime = o.connect
	return o, cancel
}

// listing is what a gossip address said.
type listing struct {
	reach diagnosis.Reach
	key   gossip.KeyMatch
	// self is zero if the address is no member's own, such as a load balancer's.
	self        diagnosis.Member
	servers     []diagnosis.Member
	namesake    *diagnosis.Member
	liveMembers int
}

// once runs ask for an address that is new to answers, and within the limit.
func once[T any](o *observer, answers map[netip.AddrPort]*T, addr netip.AddrPort, ask func(*T)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case answers[addr] != nil:
	case len(answers) < mostAgents:
		answer := new(T)
		answers[addr] = answer
		o.work.Go(func() { ask(answer) })
	case len(o.unasked) < 1000 && !slices.Contains(o.unasked, addr):
		o.unasked = append(o.unasked, addr)
	}
}

func (o *observer) question() (context.Context, context.CancelFunc) {
	return context.WithTimeout(o.ctx, o.answer)
}

func (o *observer) askGossip(addr netip.AddrPort) {
	if o.Network.IsSelf(addr) {
		addr = o.own
	}
	if !addr.IsValid() {
		return
	}
	once(o, o.lists, addr, func(l *listing) {
		var list gossip.List
		if list, l.reach, l.key = o.pull(o.gossip, addr); l.reach == diagnosis.Answers {
			o.follow(l, list)
		}
	})
}

func (o *observer) pull(client gossip.Client, addr netip.AddrPort) (list gossip.List, _ diagnosis.Reach, _ gossip.KeyMatch) {
	ctx, cancel := o.question()
	defer cancel()
	connecting, stop := context.WithTimeout(ctx, o.connect)
	defer stop()
	conn, err := gossip.Dial(connecting, addr)
	switch {
	case neterr.Refused(err):
		return list, diagnosis.Stopped, 0
	case err != nil:
		return list, diagnosis.Unreachable, 0
	}
	list, err = client.MembersOver(ctx, conn, addr)
	if _, atItsGate := errors.AsType[*gossip.WaitingError](err); atItsGate {
		return list, diagnosis.Stopped, 0
	} else if err == nil {
		return list, diagnosis.Answers, 0
	}
	switch proof, err := client.ProveKey(ctx, addr); {
	case ctx.Err() != nil:
		return list, diagnosis.Hangs, 0
	case err == nil && !proof.CanTalk:
		return list, diagnosis.OtherKey, proof.Match
	}
	return list, diagnosis.Garbled, 0
}

// follow reads a list, and asks the agents that it leads to.
func (o *observer) follow(l *listing, list gossip.List) {
	name := o.Config.NodeName.V
	for _, m := range list.Members {
		if m.Running() {
			l.liveMembers++
		}
		if list.From == o.own && m.Name == name || list.From != o.own && m.Addr == list.From && m.Running() {
			l.self = diagnosis.Listed(m)
		}
		formerSelf := !o.own.IsValid() && (strings.EqualFold(m.Name, name) || o.Network.IsSelf(m.Addr))
		if m.State != gossip.Left && m.IsServer() && !formerSelf && len(l.servers) < 4*mostAgents {
			if server := diagnosis.Listed(m); server.Server {
				l.servers = append(l.servers, server)
			}
		}
	}
	slices.SortFunc(l.servers, func(a, b diagnosis.Member) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Addr.Compare(b.Addr)) })
	if m, listed := list.Named(name); listed && m.State != gossip.Left && o.own.IsValid() && list.From != o.own && !o.Network.IsSelf(m.Addr) {
		l.namesake = new(diagnosis.Listed(m))
		o.askGossip(m.Addr)
	}
	if o.mu.Lock(); !l.self.Addr.IsValid() && len(o.aliases) < mostPerName {
		o.aliases = append(o.aliases, list.From)
	}
	if o.mu.Unlock(); o.stage == diagnosis.Running && list.Datacenter() == o.Config.Datacenter.V {
		o.traceRoutes(list)
	}
	switch servers := o.worthAsking(l); {
	case o.stage == diagnosis.QuickLook && len(servers) > 0:
		o.askRaft(servers[0])
	default:
		for _, server := range servers {
			o.askGossip(server.Addr)
			o.askRaft(server)
		}
	}
}

// worthAsking puts the server that gave the list first. Before a start, only the live ones of our datacenter count.
func (o *observer) worthAsking(l *listing) (servers []diagnosis.Member) {
	for _, m := range l.servers {
		switch {
		case !o.own.IsValid() && (!m.Alive || m.Datacenter != o.Config.Datacenter.V):
		case m.Addr == l.self.Addr:
			servers = slices.Insert(servers, 0, m)
		default:
			servers = append(servers, m)
		}
	}
	return servers
}
