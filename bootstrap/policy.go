package bootstrap

import (
	"cmp"
	"slices"
	"time"
)

const (
	shortWait        = 20 * time.Second
	newServerTimeout = 5 * time.Minute
)

// role is what an agent stands to lose by starting early, or by not starting.
type role int

const (
	client role = iota
	newServer
	serverWithState
)

// policy is how long an agent waits, and for what.
type policy struct {
	role role
	need int
	// insists means that need is the user's own figure, which is never relaxed.
	insists           bool
	timeout, patience time.Duration
	onTimeout         OnTimeout
}

func (a *agent) policy() policy {
	p := policy{role: client, need: 1, timeout: shortWait, onTimeout: OnTimeoutStart}
	switch c := a.config; {
	case !c.Server.V:
		if len(a.disk.remembered) > 0 {
			p.need = 0
		}
	case a.disk.raftState:
		p.role = serverWithState
	default:
		p.role = newServer
		if c.BootstrapExpect.V > 0 {
			p.need = c.BootstrapExpect.V - 1
		}
		// With auto-join beside the names, Consul has a way in that DNS does not show.
		if !a.usesProvider() {
			p.timeout, p.onTimeout = newServerTimeout, OnTimeoutFail
		}
	}
	if a.config.Server.V && (a.config.Bootstrap.V || a.config.BootstrapExpect.V == 1) {
		p.need = 0
	}

	if a.opts.MinPeers != nil {
		p.need, p.insists = *a.opts.MinPeers, true
	}
	p.timeout, p.onTimeout = cmp.Or(a.opts.Timeout, p.timeout), cmp.Or(a.opts.OnTimeout, p.onTimeout)
	// A long --timeout meant for new servers must not hold back a vote that the others need.
	if p.role == serverWithState && p.onTimeout == OnTimeoutStart {
		p.timeout = min(p.timeout, shortWait)
	}
	if p.role == newServer && !p.insists {
		p.patience = min(p.timeout, shortWait)
	}
	return p
}

// mustWait is false with no name to resolve, or no agent needed from one.
func (a *agent) mustWait(p policy) bool {
	return slices.ContainsFunc(a.gatePeers(), isName) && a.literalOthers() < p.need
}
