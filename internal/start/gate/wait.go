package gate

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/consul/discover"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/gather/contact"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Wait holds the agent at the gate, and asks the peers that it finds. A veto is
// not an error here: it is among the facts, and the checks fail on it.
func Wait(ctx context.Context, l agent.Local, log hclog.Logger) (agent.Peers, error) {
	if !l.Policy.Asks || len(l.Joins.Gating())+len(l.Disk.V.Memory.Peers) == 0 {
		return agent.Peers{}, context.Cause(ctx)
	}
	// An agent that has a cluster starts without its program.
	for _, program := range l.Request.Programs {
		if _, err := program.Find(); err != nil && l.Policy.Streak.Waits && l.Policy.Role != agent.ServerWithState {
			return agent.Peers{}, err
		}
	}
	w := waiter{
		record: newRecord(l), started: time.Now(), progress: newProgress(l, log), askedAt: map[netip.AddrPort]time.Time{},
		rounds: make(chan dnswait.Round), calls: make(chan netip.Addr, agent.MostAsked), batches: make(chan batch),
	}
	decision := w.run(ctx)
	waited := time.Since(w.started)
	if ctx.Err() != nil {
		return agent.Peers{}, context.Cause(ctx)
	}
	if err := w.progress.conclude(decision, w.round, waited); err != nil {
		return agent.Peers{}, err
	}
	// A handover must not act on an old list.
	if best, found := w.best(); found && time.Since(best.at) > replyTime && decision.Opens {
		if _, listsUs := best.list.Named(l.Config.NodeName.V); listsUs {
			w.addReplies(w.askSome(ctx, []netip.AddrPort{best.peer}, nil))
		}
	}
	peers := w.peers(ctx)
	peers.Explained = true
	return peers, context.Cause(ctx)
}

// waiter belongs to the goroutine of run. The others only send to it.
type waiter struct {
	*record
	started  time.Time
	progress *progress

	rounds  chan dnswait.Round
	calls   chan netip.Addr
	batches chan batch
	loops   sync.WaitGroup

	askedAt  map[netip.AddrPort]time.Time
	underWay int
}

type batch struct {
	listed  []netip.AddrPort
	replies []reply
}

// run feeds Step until it has a decision. The agent's port is free again when it returns.
func (w *waiter) run(ctx context.Context) (decision Decision) {
	const tick, firstPause, longestPause = 50 * time.Millisecond, 250 * time.Millisecond, 2 * time.Second
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for round := range w.rounds {
			// Even a first round that was cut short is something to report.
			if w.round.Results == nil && decision.Rule == Deadline {
				w.addRound(round)
			}
		}
		w.loops.Wait()
	}()
	w.loops.Go(func() { w.resolve(ctx) })
	w.loops.Go(func() { w.listen(ctx) })
	state := Begin(w.Policy, w.Joins.UseProvider() || len(w.Disk.V.Memory.Peers) > 0 && !w.HasMoved())
	ticks, pause := time.NewTicker(tick), firstPause
	defer ticks.Stop()
	// A gate that opens at once still hears the peers of the snapshot.
	for askAgain := time.After(pause); !decision.Fails && (!decision.Opens || len(w.replies) == 0 && w.underWay > 0); {
		var e Event
		select {
		case <-ctx.Done():
			return decision
		case <-ticks.C:
		case round := <-w.rounds:
			w.addRound(round)
			e.Round, e.Answers = &round, w.ask(ctx, agent.Never)
		case ip := <-w.calls:
			// A call comes from any port, so the caller is taken to be set up like this agent.
			w.addCandidates(netip.AddrPortFrom(ip, w.Network.Serf.Port()))
			e.Answers = w.ask(ctx, 2*firstPause)
		case <-askAgain:
			if pause = min(pause*3/2, longestPause); w.underWay == 0 {
				e.Answers = w.ask(ctx, 0)
			}
			askAgain = time.After(pause)
		case b := <-w.batches:
			w.underWay--
			w.addReplies(b.replies)
			e.Answers = b.answers()
		}
		e.At = time.Since(w.started)
		state, decision = Step(state, e)
		w.progress.observe(state, e, decision)
	}
	return decision
}

// ask starts a batch for the addresses that were last asked longer ago than age.
// Clients start in crowds, so one that has its list asks no more.
func (w *waiter) ask(ctx context.Context, age time.Duration) map[netip.AddrPort]PeerStatus {
	due := func(addrs []netip.AddrPort) (due []netip.AddrPort) {
		for _, addr := range addrs {
			if at, asked := w.askedAt[addr]; !asked || time.Since(at) >= age {
				due, w.askedAt[addr] = append(due, addr), time.Now()
			}
		}
		return due
	}
	b, unlisted := batch{listed: due(w.stillListed())}, due(w.unlisted())
	best, found := w.best()
	hasItsList := found && w.isCurrent(best.peer) && w.Policy.Role == agent.Client &&
		!slices.ContainsFunc(b.listed, func(peer netip.AddrPort) bool { return w.mustHear(peer, best.list) })
	if hasItsList || len(b.listed)+len(unlisted) == 0 {
		return b.answers()
	}
	w.underWay++
	w.loops.Go(func() {
		b.replies = w.askSome(ctx, b.listed, unlisted)
		select {
		case w.batches <- b:
		case <-ctx.Done():
		}
	})
	return nil
}

func (b batch) answers() map[netip.AddrPort]PeerStatus {
	answers := map[netip.AddrPort]PeerStatus{}
	for _, peer := range b.listed {
		answers[peer] = Silent
	}
	for _, reply := range b.replies {
		answers[reply.peer] = reply.answer
	}
	return answers
}

func (w *waiter) resolve(ctx context.Context) {
	lookup, streak := discover.With(w.Request.Programs, discover.NewLookup(w.Request.Nameservers)), w.Policy.Streak.Counter()
	gate := dnswait.Gate{
		Lookup: lookup, Peers: w.Joins.Gating(), IsSelf: w.Network.IsSelf,
		Need: cmp.Or(streak.Need, -1), Streak: max(streak.Length, 1), Interval: w.Request.Interval,
	}
	if w.Config.Server.V {
		gate.MaxInterval = serverPause
	}
	if !w.Policy.Streak.Waits {
		gate.Lookup = within(time.Second, lookup)
	}
	defer close(w.rounds)
	for round := range gate.Rounds(ctx) {
		w.rounds <- round
	}
}

func (w *waiter) listen(ctx context.Context) {
	listener := gossip.Listener{Client: contact.Gossip(w.Local), Addr: w.Network.Serf, Name: w.Config.NodeName.V, Called: func(ip netip.Addr) {
		select {
		case w.calls <- ip:
		default:
		}
	}}
	if w.Config.Server.V {
		listener.Datacenter = w.Config.Datacenter.V
	}
	// Most other waits are over before the agent's port is touched.
	if w.Policy.Streak.Waits && w.Config.Server.V || process.Sleep(ctx, time.Second) {
		listener.Listen(ctx)
	}
}
