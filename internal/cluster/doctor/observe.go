package doctor

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/consul/raftlog"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/neterr"
)

const (
	// deadline is what all questions share.
	deadline = 2500 * time.Millisecond
	// lookupTime leaves time to ask what DNS gave.
	lookupTime = 1500 * time.Millisecond
	udpTime    = 1200 * time.Millisecond

	mostAgents = 64
	// mostPerName spares a cluster whose join entry lists every client. One agent
	// is enough to lead to its servers.
	mostPerName = 16
)

// Observe asks the local agent, all that its join entries give, and every
// server that any of those knows. Its error means that the local agent gave no
// member list.
func Observe(ctx context.Context, t Target) (Cluster, error) {
	bounded, cancel := context.WithTimeout(ctx, deadline)
	defer cancel()
	o := &observer{ctx: bounded, Target: t, lists: map[netip.AddrPort]*listing{}, statuses: map[netip.AddrPort]*status{}}
	c := Cluster{Now: time.Now(), Local: t.Local, Names: make([]Name, len(t.Joins))}
	for i, peer := range t.Joins {
		o.work.Go(func() { c.Names[i] = o.resolve(peer) })
	}
	servesHTTP := false
	// A token goes only to what has first answered as Consul does.
	isConsul := sync.OnceValue(func() bool {
		if t.API == nil {
			return false
		}
		leader, err := t.API.Leader(bounded)
		_, complains := errors.AsType[*consulapi.StatusError](err)
		servesHTTP = err == nil || complains
		addr, _ := netip.ParseAddrPort(leader)
		c.Local.Leader = netip.AddrPortFrom(addr.Addr().WithZone(""), addr.Port())
		return err == nil
	})
	o.work.Go(func() {
		if isConsul() {
			c.Catalog, _ = t.API.ServerIDs(bounded)
		}
	})
	o.work.Go(func() { c.Votes, c.NoVotes = o.votes(&c.Local.Raft, isConsul) })
	o.askGossip(t.Addr)
	o.work.Wait()

	if ctx.Err() != nil {
		return c, context.Cause(ctx)
	}
	if own := o.lists[t.Addr]; own.reach == Stopped && servesHTTP {
		own.self = t.Member // Consul stops gossiping when it loses its name
	} else if own.reach != Answers || !own.self.Addr.IsValid() {
		return c, noAgent(t, own.reach)
	}
	c.Agents, c.Unasked = o.agents(), len(o.unasked)
	if c.Votes != nil && !c.votesAreCurrent() {
		c.Votes, c.NoVotes = nil, "this agent's list of them is not the leader's"
	}
	return c, nil
}

func noAgent(t Target, reach Reach) error {
	const elsewhere = "Run doctor beside the agent, with its own command line after -- or with none."
	switch reach {
	case OtherKey:
		return exit.Errorf(exit.Unavailable, "Its key has changed since it started, or doctor cannot read it. Run doctor as the agent's user.",
			"the agent at %v does not take the gossip key of its own settings", t.Addr)
	case Hangs:
		return exit.Errorf(exit.Unavailable, "It is stalled or still starting: read its log, or run doctor beside another agent.",
			"the agent at %v takes connections, and gives no answer in time", t.Addr)
	case Answers:
		return exit.Errorf(exit.Unavailable, elsewhere, "the agent at %v is not called %s", t.Addr, shown(t.Name))
	}
	return exit.Errorf(exit.Unavailable, "If it has stopped, `consul-init check -- consul agent ARGS` may say why. "+elsewhere, "no agent answers at %v", t.Addr)
}

// votesAreCurrent compares them with the raft peers that the servers report.
func (c Cluster) votesAreCurrent() bool {
	peers := each(newView(c).peers(), netip.AddrPort.String)
	listed := each(c.Votes, func(s consulapi.RaftServer) string { return s.Address })
	slices.Sort(peers)
	slices.Sort(listed)
	return len(peers) > 0 && slices.Equal(peers, listed)
}

// observer follows each new address as soon as it is known, so that an agent
// that hangs holds no other up.
type observer struct {
	Target
	ctx  context.Context
	work sync.WaitGroup

	mu       sync.Mutex
	lists    map[netip.AddrPort]*listing
	statuses map[netip.AddrPort]*status
	unasked  []netip.AddrPort
}

// listing is what a gossip address said.
type listing struct {
	reach Reach
	// self is zero if the address is no member's own, such as a load balancer's.
	self        Member
	servers     []Member
	namesake    *Member
	liveMembers int
	deafToUDP   bool
}

// status is what a raft address said.
type status struct {
	raft *consulapi.ServerStatus
	err  error
	tls  consulapi.Handshake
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

func (o *observer) resolve(peer dnswait.Peer) Name {
	name := Name{Entry: peer.Host}
	if addr, literal := peer.Literal(); literal {
		name.Addrs = []netip.AddrPort{addr}
	} else {
		ctx, cancel := context.WithTimeout(o.ctx, lookupTime)
		defer cancel()
		answer := o.Lookup(ctx, peer.Host)
		name.Addrs = each(answer.Addrs, func(ip netip.Addr) netip.AddrPort { return netip.AddrPortFrom(ip, peer.Port) })
		slices.SortFunc(name.Addrs, netip.AddrPort.Compare)
		if answer.Err != nil {
			name.Err = answer.Err.Error()
		}
	}
	for _, addr := range name.Addrs[:min(len(name.Addrs), mostPerName)] {
		o.askGossip(addr)
	}
	return name
}

func (o *observer) askGossip(addr netip.AddrPort) {
	if o.IsSelf(addr) {
		addr = o.Addr
	}
	once(o, o.lists, addr, func(l *listing) {
		var list gossip.List
		if list, l.reach = o.pull(addr); l.reach != Answers {
			return
		}
		l.read(list, func(m gossip.Member) bool {
			return addr == o.Addr && m.Name == o.Name || addr != o.Addr && m.Addr == addr && m.Running()
		})
		if m, listed := list.Named(o.Name); listed && m.State != gossip.Left && addr != o.Addr && !o.IsSelf(m.Addr) {
			l.namesake = new(member(m))
			o.askGossip(m.Addr)
		}
		for _, server := range l.servers {
			o.askGossip(server.Addr)
			o.askRaft(server.RaftAddr, server.Datacenter)
		}
		l.deafToUDP = addr != o.Addr && l.self.Addr.IsValid() && o.isDeaf(l.self)
	})
}

func (o *observer) pull(addr netip.AddrPort) (gossip.List, Reach) {
	conn, err := gossip.Dial(o.ctx, addr)
	switch {
	case neterr.Refused(err):
		return gossip.List{}, Stopped
	case err != nil:
		return gossip.List{}, Unreachable
	}
	list, err := o.Gossip.MembersOver(o.ctx, conn, addr)
	if err == nil {
		return list, Answers
	}
	switch proof, err := o.Gossip.ProveKey(o.ctx, addr); {
	case o.ctx.Err() != nil:
		return list, Hangs
	case err == nil && !proof.CanTalk:
		return list, OtherKey
	}
	return list, Garbled
}

func (l *listing) read(list gossip.List, isSelf func(gossip.Member) bool) {
	for _, m := range list.Members {
		if m.Running() {
			l.liveMembers++
		}
		if isSelf(m) {
			l.self = member(m)
		}
		if m.State != gossip.Left && m.IsServer() && len(l.servers) < 4*mostAgents {
			if server := member(m); server.isServer() {
				l.servers = append(l.servers, server)
			}
		}
	}
	slices.SortFunc(l.servers, func(a, b Member) int { return byName(Agent{Member: a}, Agent{Member: b}) })
}

func member(m gossip.Member) Member {
	expect, _ := strconv.ParseUint(m.Tag("expect"), 10, 16) // unset is 0
	entry := Member{
		Name: m.Name, ID: m.ID(), Datacenter: m.Tag("dc"), Addr: m.Addr, Alive: m.Running(),
		Expect: int(expect), Bootstrap: m.Tag("bootstrap") != "", Replica: m.Tag("nonvoter") != "" || m.Tag("read_replica") != "",
	}
	if addr, ok := m.Port("port"); ok && m.IsServer() {
		entry.RaftAddr = addr
	}
	return entry
}

// isDeaf asks over TCP again afterwards, since the agent may just have stopped.
func (o *observer) isDeaf(m Member) bool {
	ctx, cancel := context.WithTimeout(o.ctx, udpTime)
	defer cancel()
	return o.Gossip.PingUDP(ctx, m.Addr, m.Name) != gossip.Present && o.Gossip.Ping(o.ctx, m.Addr, m.Name) == gossip.Present
}

func (o *observer) askRaft(addr netip.AddrPort, datacenter string) {
	once(o, o.statuses, addr, func(s *status) {
		if o.RPC != nil {
			secure := *o.RPC
			if o.VerifiesNames {
				secure.ServerName = "server." + datacenter + "." + o.Local.Domain
			}
			o.work.Go(func() { s.tls, _ = consulapi.ShakeHands(o.ctx, addr, secure) })
		}
		raft, err := consulapi.AskServer(o.ctx, addr, o.RPC)
		if s.err = err; err != nil {
			return
		}
		s.raft = &raft
		// Gossip forgets a dead server after half a minute, and raft does not.
		for _, peer := range raft.Peers {
			o.askGossip(o.gossipAddr(peer))
			o.askRaft(peer, datacenter)
		}
	})
}

// gossipAddr guesses that a server has the local agent's serf port.
func (o *observer) gossipAddr(raftAddr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(raftAddr.Addr(), o.Addr.Port())
}

// votes prefers a server's own log, which needs neither a leader nor a token.
func (o *observer) votes(stored *[]consulapi.RaftServer, isConsul func() bool) ([]consulapi.RaftServer, string) {
	why := "only a server's own files tell without a token"
	if o.Server {
		servers, err := raftlog.Servers(machine.Local().Disk, o.Disk)
		if *stored = servers; err == nil {
			return servers, "this server has no raft data yet"
		}
		why = err.Error()
	}
	if !isConsul() {
		return nil, why + ", and the agent's HTTP API cannot be used"
	}
	servers, err := o.API.RaftServers(o.ctx)
	switch {
	case consulapi.Denied(err):
		return nil, why + "; set CONSUL_HTTP_TOKEN to one with operator:read"
	case err != nil:
		return nil, why + ", and the agent's HTTP API says: " + err.Error()
	}
	return servers, "the leader lists none"
}
