package observe

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

const (
	// mostAgents is how many addresses are asked each kind of question.
	mostAgents = 64
	// mostPerName spares a cluster whose join entry lists every client. One agent
	// is enough to lead to its servers.
	mostPerName = 16
	// mostFromJoinEntries leaves room for the servers that the member lists name.
	mostFromJoinEntries = 48
	// mostUnasked is how far the addresses beyond mostAgents are counted.
	mostUnasked = 1000
)

// timeLimits bound the questions of one look.
type timeLimits struct {
	whole    time.Duration
	question time.Duration
	// connect is when a port that stays silent, as behind a firewall, counts as unreachable.
	connect time.Duration
	// udpSilence is how long UDP gets before a question over TCP, and again after it.
	udpSilence time.Duration
}

func limitsAt(stage diagnosis.Stage) timeLimits {
	// A quick look leads only to warnings, so it must not hold up an agent that is about to start.
	if stage == diagnosis.QuickLook {
		return timeLimits{
			whole:      time.Second,
			question:   300 * time.Millisecond,
			connect:    50 * time.Millisecond,
			udpSilence: 120 * time.Millisecond,
		}
	}
	return timeLimits{
		whole:      2500 * time.Millisecond,
		question:   2500 * time.Millisecond,
		connect:    1500 * time.Millisecond,
		udpSilence: 500 * time.Millisecond,
	}
}

// viewpoint is the local agent, from which the cluster is seen. Its methods do no I/O.
type viewpoint struct {
	agent.Local
	stage diagnosis.Stage
	// ownAddr is where the local agent answers gossip. It is invalid before a start.
	ownAddr netip.AddrPort
}

func (v viewpoint) agentRuns() bool { return v.ownAddr.IsValid() }

// guessGossipAddr assumes that the agent at ip has the local agent's serf port.
func (v viewpoint) guessGossipAddr(ip netip.Addr) netip.AddrPort {
	return netip.AddrPortFrom(ip, v.Network.Serf.Port())
}

// observer makes one look. It asks each address as soon as it learns of it, so
// that an agent that hangs holds no other up.
type observer struct {
	viewpoint
	limits timeLimits
	gossip gossip.Client
	rpc    consulapi.RPC
	// dial opens the connection over which a member list is pulled.
	dial func(context.Context, netip.AddrPort) (net.Conn, error)
	// withOwnList, if set, is given the running agent's member list as soon as that is there.
	withOwnList func(gossip.List)

	// ctx ends when the time for the whole look is up.
	ctx context.Context
	// work has the questions that are under way. Their answers may be read once it is done.
	work sync.WaitGroup

	// mu guards the fields below, but not the answers that they point to. Each of those is filled by its own question.
	mu sync.Mutex
	// gossipAnswers and routes are keyed by gossip address, and raftAnswers by raft address.
	gossipAnswers map[netip.AddrPort]*gossipAnswer
	raftAnswers   map[netip.AddrPort]*raftAnswer
	routes        map[netip.AddrPort]*route
	// publishedAt has, by the address that a server advertises, the same IP address with the port at which it answers.
	publishedAt map[netip.AddrPort]*netip.AddrPort
	// aliases are addresses that gave a list in which no member has that address.
	aliases []netip.AddrPort
	// fromJoinEntries are the addresses that were asked because a join entry gives them.
	fromJoinEntries []netip.AddrPort
	// unasked are the addresses beyond mostAgents.
	unasked []netip.AddrPort
}

func newObserver(ctx context.Context, from viewpoint, rpc consulapi.RPC) (*observer, context.CancelFunc) {
	limits := limitsAt(from.stage)
	rpc.ConnectTime = limits.connect
	ctx, cancel := context.WithTimeout(ctx, limits.whole)
	return &observer{
		viewpoint:     from,
		limits:        limits,
		gossip:        contact.Gossip(from.Local),
		rpc:           rpc,
		dial:          gossip.Dial,
		ctx:           ctx,
		gossipAnswers: map[netip.AddrPort]*gossipAnswer{},
		raftAnswers:   map[netip.AddrPort]*raftAnswer{},
		publishedAt:   map[netip.AddrPort]*netip.AddrPort{},
		routes:        map[netip.AddrPort]*route{},
	}, cancel
}

// askOnce adds an answer for addr, and has ask fill it in the background.
// It asks no address twice, and none once answers is full.
func askOnce[T any](o *observer, answers map[netip.AddrPort]*T, addr netip.AddrPort, ask func(*T)) {
	o.mu.Lock()
	defer o.mu.Unlock()

	if answers[addr] != nil {
		return
	}
	if len(answers) >= mostAgents {
		o.noteUnasked(addr)
		return
	}

	answer := new(T)
	answers[addr] = answer
	o.work.Go(func() { ask(answer) })
}

// noteUnasked needs o.mu.
func (o *observer) noteUnasked(addr netip.AddrPort) {
	if len(o.unasked) < mostUnasked && !slices.Contains(o.unasked, addr) {
		o.unasked = append(o.unasked, addr)
	}
}

// countUnasked leaves out the addresses that were passed over in a join entry, and asked for another reason.
func (o *observer) countUnasked() int {
	wasAsked := func(addr netip.AddrPort) bool { return o.gossipAnswers[addr] != nil }
	return len(slices.DeleteFunc(slices.Clone(o.unasked), wasAsked))
}

// oneQuestion returns the context for a single question.
func (o *observer) oneQuestion() (context.Context, context.CancelFunc) {
	return context.WithTimeout(o.ctx, o.limits.question)
}

// atMost returns the first n of items, or all if there are fewer.
func atMost[T any](n int, items []T) []T { return items[:min(len(items), n)] }

func sortedAddrs[T any](answers map[netip.AddrPort]T) []netip.AddrPort {
	return slices.SortedFunc(maps.Keys(answers), netip.AddrPort.Compare)
}
