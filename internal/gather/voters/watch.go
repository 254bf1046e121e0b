package voters

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

const (
	// The pause between the questions to one address widens from the first to the longest.
	firstPause   = 50 * time.Millisecond
	longestPause = 500 * time.Millisecond
	// Beside a leader no server waits, so the servers are asked only in case that changes.
	pauseBesideLeader = 2 * time.Second

	// A server that has vanished is most likely between its consul-init and its Consul. It counts as running for so long.
	rememberFor = 15 * time.Second
	mostListed  = 16
)

// Watch asks the other servers again and again. Its methods may be called from any goroutine.
// A nil *Watch, as a client has, sees nothing.
type Watch struct {
	local   agent.Local
	self    election.Server
	ask     func(ctx context.Context, t target, connected func()) answer
	started time.Time
	changed chan struct{}
	wake    chan struct{}

	mu              sync.Mutex
	listed, callers []netip.AddrPort
	peers           map[netip.AddrPort]*peer
}

// peer is what is known of one address.
type peer struct {
	answer
	// heard is false until its first answer, or its first silence.
	heard bool
	// connected means that the question under way has got its connection.
	connected bool
	asking    bool
	askNext   time.Time
	pause     time.Duration
	// wasListed means that the join entries led there at a time when a server answered.
	wasListed bool

	// lastFound is the last server that was there, at foundAt.
	lastFound *election.Found
	foundAt   time.Time
}

// NewWatch returns a Watch that knows the voters of the server's own log, and its literal join entries.
func NewWatch(l agent.Local, self election.Server) *Watch {
	return &Watch{
		local:   l,
		self:    self,
		ask:     newAsker(l).ask,
		started: time.Now(),
		changed: make(chan struct{}, 1),
		wake:    make(chan struct{}, 1),
		peers:   map[netip.AddrPort]*peer{},
	}
}

// Look asks each server once, for a dry run. Its error says why the decision may be wrong.
func Look(ctx context.Context, l agent.Local, self election.Server, listed []netip.AddrPort) (election.Decision, error) {
	ctx, cancel := context.WithTimeout(ctx, election.SecondLook)
	defer cancel()
	w := NewWatch(l, self)
	w.SetListed(listed)
	go w.Run(ctx)

	view := w.View()
	for view.Unheard > 0 && !view.HasLeader() && ctx.Err() == nil {
		select {
		case <-w.Changed():
		case <-ctx.Done():
		}
		view = w.View()
	}
	decision := election.Decide(view)
	if decision.Holds() || view.HasLeader() {
		return decision, nil
	}
	return election.Decision{}, w.Unanswered()
}

// SetListed gives the addresses that the join entries resolve to now.
func (w *Watch) SetListed(addrs []netip.AddrPort) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.listed = addrs
	signal(w.wake)
}

// SetID gives the ID that the server will run with, which a member list may have changed.
func (w *Watch) SetID(id string) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.self.ID = id
}

// AddCaller gives the address of an agent that has called. Only the latest few are kept.
func (w *Watch) AddCaller(addr netip.AddrPort) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.Contains(w.callers, addr) {
		return
	}
	w.callers = append(w.callers, addr)
	if len(w.callers) > agent.MostAsked {
		w.callers = w.callers[1:]
	}
	signal(w.wake)
}

// Changed receives after each answer.
func (w *Watch) Changed() <-chan struct{} {
	if w == nil {
		return nil
	}
	return w.changed
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Run asks until ctx ends. A silent address holds up no other.
func (w *Watch) Run(ctx context.Context) {
	var questions sync.WaitGroup
	defer questions.Wait()
	ticks := time.NewTicker(firstPause)
	defer ticks.Stop()
	for {
		for _, t := range w.takeDue() {
			connected := func() { w.noteConnection(t) }
			questions.Go(func() { w.record(t, w.ask(ctx, t, connected)) })
		}
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		case <-w.wake:
		}
	}
}

func (w *Watch) takeDue() []target {
	w.mu.Lock()
	defer w.mu.Unlock()
	targets := w.targets()
	var due []target
	for _, t := range targets {
		if w.peers[t.serf] == nil {
			w.peers[t.serf] = &peer{pause: firstPause}
		}
		if p := w.peers[t.serf]; !p.asking && !time.Now().Before(p.askNext) {
			p.asking = true
			due = append(due, t)
		}
	}
	// An address that nobody names any more may pass to another cluster.
	maps.DeleteFunc(w.peers, func(addr netip.AddrPort, p *peer) bool {
		isTarget := slices.ContainsFunc(targets, func(t target) bool { return t.serf == addr })
		return !isTarget && !p.asking && time.Since(p.foundAt) > rememberFor
	})
	return due
}

func (w *Watch) noteConnection(t target) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peers[t.serf].connected = true
}

func (w *Watch) record(t target, a answer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.peers[t.serf]
	p.answer = a.withIDsOf(p.lastFound)
	p.heard = true
	p.asking = false
	p.connected = false
	if p.server != nil {
		p.lastFound = p.server
		p.foundAt = time.Now()
		p.wasListed = p.wasListed || w.isListed(t.serf)
	}

	pause := p.pause
	p.pause = min(p.pause*3/2, longestPause)
	isClient := len(a.list.Members) > 0 && a.server == nil && a.err == nil
	if isClient || slices.ContainsFunc(w.ours(), func(s election.Server) bool { return s.Leads }) {
		pause = pauseBesideLeader
	}
	p.askNext = time.Now().Add(pause)
	signal(w.wake)
	signal(w.changed)
}
