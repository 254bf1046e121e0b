package watch

import (
	"time"

	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// Each look reads the agent's member list, and makes one read through it. What costs the servers more is done at these gaps.
const (
	// serverGap is just under the default interval. A shorter interval notices a change sooner, and costs little more.
	serverGap = 25 * time.Second
	// Clients are many. Those that are well try the other outcomes at clientGap, and the rest, like servers, at shortGap.
	clientGap = 10 * time.Minute
	shortGap  = 2 * time.Minute
)

// signs are what each look learns.
type signs struct {
	isServer bool
	// read is what came of a consistent read.
	read outcome.State
	// servers counts those that are alive in the agent's member list, and lacksServers means that they expect more.
	servers      int
	lacksServers bool
}

// plan is the rest of a look.
type plan struct {
	// tries is set if the other outcomes are to be tried. Otherwise the last results stand.
	tries bool
	// usesCluster is set if the report needs what the other agents say, and asks if they are to be asked anew.
	usesCluster, asks bool
}

// schedule decides what each look does.
type schedule struct {
	last             signs
	triedAt, askedAt time.Time
	// unsettled means that the last report had a failure, or waits for the agent's first sync.
	unsettled bool
}

func (s *schedule) next(now time.Time, current signs) plan {
	p := s.forClient(now, current)
	if current.isServer {
		p = s.forServer(now, current)
	}

	s.last = current
	if p.tries {
		s.triedAt = now
	}
	switch {
	case p.asks:
		s.askedAt = now
	case !p.usesCluster:
		s.askedAt = time.Time{}
	}
	return p
}

func (s *schedule) forServer(now time.Time, current signs) plan {
	atOnce := current != s.last || s.unsettled
	return plan{
		tries:       atOnce || now.Sub(s.triedAt) >= shortGap,
		usesCluster: true,
		asks:        atOnce || now.Sub(s.askedAt) >= serverGap,
	}
}

func (s *schedule) forClient(now time.Time, current signs) plan {
	gap := clientGap
	if s.unsettled {
		gap = shortGap
	}
	p := plan{tries: current.read != outcome.Fails && now.Sub(s.triedAt) >= gap}

	// One failed read may be an election, which all clients must not answer with questions at once.
	readKeepsFailing := current.read == outcome.Fails && s.last.read == outcome.Fails
	switch {
	case current.lacksServers:
		p.usesCluster = true
		p.asks = true
	case readKeepsFailing:
		p.usesCluster = true
		p.asks = s.last.lacksServers || now.Sub(s.askedAt) >= shortGap
	}
	return p
}
