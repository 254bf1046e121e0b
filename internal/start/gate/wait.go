package gate

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

const (
	// tick is how often the rules see the time if nothing else happens.
	tick = 50 * time.Millisecond
	// The peers are asked again at pauses that widen from the first to the longest.
	firstPause   = 250 * time.Millisecond
	longestPause = 2 * time.Second
	// A call has the peers asked again at once, but not more often than this.
	pauseAfterCall = 500 * time.Millisecond
)

// Wait holds the agent at the gate, and asks the peers that it finds. A veto is
// not an error here: it is among the facts, and the checks fail on it.
func (g *Gate) Wait(ctx context.Context) (agent.Peers, error) {
	l := g.local
	if !hasAnybodyToAsk(l) {
		return agent.Peers{}, context.Cause(ctx)
	}
	if err := findPrograms(l); err != nil {
		return agent.Peers{}, err
	}

	w := newWaiter(g, l, g.started)
	decision := w.run(ctx)
	g.passed = w.record
	g.passedAt = time.Now()
	g.endsWithWait()
	if ctx.Err() != nil {
		return agent.Peers{}, context.Cause(ctx)
	}
	if decision.Rule == EmptyDisk {
		if err := g.giveUpOnElection(decision); err != nil {
			return agent.Peers{}, err
		}
	}
	if err := w.progress.conclude(decision, w.round, time.Since(w.started)); err != nil {
		return agent.Peers{}, err
	}
	if decision.Opens {
		w.refreshBestList(ctx)
	}
	peers := w.peers(ctx)
	peers.Explained = true
	return peers, context.Cause(ctx)
}

func hasAnybodyToAsk(l agent.Local) bool {
	addresses := len(l.Joins.Gating()) + len(l.Disk.V.Remembered.Peers)
	hasOtherVoters := len(l.Disk.V.Raft) > 1
	knowsSomebody := addresses > 0 || hasOtherVoters
	return l.Policy.Asks && knowsSomebody
}

// findPrograms fails at once for a --peer program that is not installed, if the agent would wait for it in vain.
func findPrograms(l agent.Local) error {
	// An agent that has a cluster starts without its program.
	if !l.Policy.Streak.Waits || l.Policy.Role == agent.ServerWithState {
		return nil
	}
	for _, program := range l.Request.Programs {
		if _, err := program.Find(); err != nil {
			return err
		}
	}
	return nil
}

// waiter belongs to the goroutine of run. The others only send on its channels.
type waiter struct {
	*record
	gate     *Gate
	started  time.Time
	progress *progress

	rounds  chan dnswait.Round
	batches chan batch
	loops   sync.WaitGroup

	askedAt map[netip.AddrPort]time.Time
	// underWay counts the batches whose replies have yet to come.
	underWay int
}

func newWaiter(g *Gate, l agent.Local, started time.Time) *waiter {
	return &waiter{
		record:   newRecord(l, g.isNeeded),
		gate:     g,
		started:  started,
		progress: newProgress(l.Policy, g.log),
		rounds:   make(chan dnswait.Round),
		batches:  make(chan batch),
		askedAt:  map[netip.AddrPort]time.Time{},
	}
}

// run returns the gate's decision.
func (w *waiter) run(ctx context.Context) Decision {
	ctx, cancel := context.WithCancel(ctx)
	w.loops.Go(func() { w.resolve(ctx) })
	decision := w.feedRules(ctx)

	cancel()
	for round := range w.rounds {
		// Even a first round that was cut short is something to report.
		if w.round.Results == nil && decision.Rule == Deadline {
			w.addRound(round)
		}
	}
	w.loops.Wait()
	return decision
}

// feedRules turns all that happens into events for Step, until that has decided.
func (w *waiter) feedRules(ctx context.Context) Decision {
	// An agent that has moved may be shut out by the peers of its snapshot.
	rejoinsBySnapshot := len(w.Disk.V.Remembered.Peers) > 0 && !w.HasMoved()
	state := Begin(w.Policy, w.Joins.UseProvider() || rejoinsBySnapshot).with(Event{Answers: w.statuses()})
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	pause := firstPause
	askAgain := time.After(pause)

	var decision Decision
	for !w.isOver(decision) {
		var e Event
		select {
		case <-ctx.Done():
			return decision
		case <-ticks.C:
		case <-w.gate.voters.Changed():
		case round := <-w.rounds:
			w.addRound(round)
			w.gate.voters.SetListed(w.listed)
			e.Round = &round
			e.Answers = w.startBatch(ctx, agent.Never)
		case ip := <-w.gate.calls:
			w.addCandidates(w.gate.serfAddrOfCaller(ip))
			e.Answers = w.startBatch(ctx, pauseAfterCall)
		case <-askAgain:
			if w.underWay == 0 {
				e.Answers = w.startBatch(ctx, 0)
			}
			pause = min(pause*3/2, longestPause)
			askAgain = time.After(pause)
		case b := <-w.batches:
			w.underWay--
			w.addReplies(b.replies)
			e.Answers = b.answers()
		}
		e.At = time.Since(w.started)
		e.Election = w.gate.decideElection()
		e.IsNeeded = w.isNeeded()
		if state.isReleasedBy(e) {
			e.Answers = w.startBatch(ctx, 0)
		}
		state, decision = Step(state, e)
		w.progress.observe(state, e, decision)
	}
	return decision
}

func (w *waiter) isOver(decision Decision) bool {
	if decision.Fails {
		return true
	}
	// A gate that opens at once still hears its first batch, which may show a former self.
	awaitsFirstReplies := len(w.replies) == 0 && w.underWay > 0
	return decision.Opens && !awaitsFirstReplies
}

// refreshBestList asks once more if the list that shows the agent's former self is old. A handover must not act on that.
func (w *waiter) refreshBestList(ctx context.Context) {
	best, found := w.best()
	if found && w.listsUs(best) && time.Since(best.at) > freshFor {
		w.addReplies(w.askBatch(ctx, []netip.AddrPort{best.peer}, nil))
	}
}
