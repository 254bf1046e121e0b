package agent

import (
	"cmp"
	"slices"
	"time"

	"github.com/consul-init/consul-init/dnswait"
)

const (
	// ShortWait is the longest that the defaults hold back an agent that might have started.
	ShortWait        = 20 * time.Second
	newServerTimeout = 5 * time.Minute
	// A streak spans half a second unless the nameserver is slow.
	longEnough = 2 * time.Second
	// Behind run an early start does no harm, and agents that start one after another add their waits up.
	patienceOfRun = 10 * time.Second
)

// Role is what an agent stands to lose by starting early, or by not starting.
type Role int

// The roles.
const (
	Client Role = iota
	NewServer
	ServerWithState
)

// Policy is the decision on how long an agent waits, and for what.
type Policy struct {
	Role Role
	// Asks is false if no peer is looked up or asked at all.
	Asks bool
	// Waits is false with no name to resolve, or no agent needed from one.
	Waits bool
	Need  int
	// Insists means that Need is the user's own figure, which is never relaxed.
	Insists bool
	// Lenient means that the user set no bound of their own, so that any sign of
	// the cluster lets a new server start in the end.
	Lenient           bool
	Timeout, Patience time.Duration
	// LongEnough, if set, is the age at which a slow streak opens the gate, provided that a peer has answered.
	LongEnough     time.Duration
	FailsOnTimeout bool
	// Settles, if set, is when a client makes do with a peer that has answered at an address which a name once gave.
	Settles time.Duration
	// JoinsOnce means -join, on whose failure Consul exits before 1.15.
	JoinsOnce bool
	// LeavesItToFollowUp means that the server would wait, but that the others' -join depends on it.
	LeavesItToFollowUp bool
}

// AwaitsRunningPeer reports whether peers that all refuse hold a client back.
// They may be at their own gates, and a failed join either ends Consul or, where
// DNS has made this gate slow, can take it most of a minute.
func (p Policy) AwaitsRunningPeer(waited time.Duration) bool {
	costly := p.JoinsOnce || p.Waits && waited > p.LongEnough
	return p.Role == Client && costly && p.LongEnough > 0 && p.Timeout-waited > p.LongEnough
}

// LooksPastStrangers reports whether there is time to look again for peers that share the key.
func (p Policy) LooksPastStrangers(waited time.Duration) bool {
	return min(p.Timeout, ShortWait)-waited >= time.Second
}

func (r Request) offersFollowUp(role Role) bool {
	return role != Client && len(r.FollowUpCommand) > 0 && !r.StartsLater
}

func decidePolicy(f Facts) Policy {
	c, r, disk := f.Config, f.Request, f.Disk.V
	unbounded := r.MinPeers == nil && r.Timeout == 0 && r.OnTimeout == ""
	p := Policy{Role: Client, Need: 1, Timeout: ShortWait, JoinsOnce: len(c.StartJoin) > 0}
	if unbounded && r.Streak == DefaultStreak && r.Interval == DefaultInterval {
		p.LongEnough = longEnough
	}
	switch {
	case !c.Server.V:
		if len(disk.Memory.Peers) > 0 {
			p.Need = 0
		}
		// Only run can hand Consul that address.
		if p.LongEnough > 0 && !r.StartsLater {
			p.Settles = patienceOfRun
		}
	case disk.RaftState.V:
		p.Role = ServerWithState
	default:
		p.Role, p.Lenient = NewServer, unbounded
		if c.BootstrapExpect.V > 0 {
			p.Need = c.BootstrapExpect.V - 1
		}
		// With auto-join beside the names, Consul has a way in that DNS does not show.
		if !f.Joins.UseProvider() {
			p.Timeout, p.FailsOnTimeout = newServerTimeout, true
		}
	}
	if c.Server.V && (c.Bootstrap.V || c.BootstrapExpect.V == 1) {
		p.Need = 0
	}

	if r.MinPeers != nil {
		p.Need, p.Insists = *r.MinPeers, true
	}
	p.Timeout = cmp.Or(r.Timeout, p.Timeout)
	if r.OnTimeout != "" {
		p.FailsOnTimeout = r.OnTimeout == onTimeoutFail
	}
	// A long --timeout meant for new servers must not hold back a vote that the others need.
	if p.Role == ServerWithState && !p.FailsOnTimeout {
		p.Timeout = min(p.Timeout, ShortWait)
	}
	if p.Role == NewServer && !p.Insists {
		p.Patience = min(p.Timeout, ShortWait)
	}
	followsUp := r.offersFollowUp(p.Role)
	if p.Lenient && followsUp {
		p.Patience = patienceOfRun
	}

	peers := f.Joins.Gating()
	// An unread config may change the role, the key and the peers.
	p.Asks = !f.Skips(CheckPeers) && len(peers) <= dnswait.MaxPeers && len(c.Unread) == 0 && f.Network.Known
	p.Waits = p.Asks && slices.ContainsFunc(peers, IsName) && f.LiteralOthers() < p.Need
	if p.Waits && followsUp && unbounded && f.joinsOnlyItselfOnce() {
		p.Waits, p.LeavesItToFollowUp = false, true
	}
	return p
}
