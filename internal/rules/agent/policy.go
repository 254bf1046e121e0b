package agent

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/dnswait"
)

const (
	// longWait is the longest that the defaults hold back an agent that might have started.
	longWait = 20 * time.Second
	// A client retries soon by itself, and a wait that finds nobody only adds to Consul's own slow lookups.
	clientPatience = 8 * time.Second
	// Never is the time of a rule that does not apply.
	Never time.Duration = math.MaxInt64
)

// Role is what an agent stands to lose by starting early, or by not starting.
type Role int

// The roles.
const (
	Client Role = iota
	NewServer
	ServerWithState
)

// Policy is the numbers of the gate's five rules, for one agent.
type Policy struct {
	Role Role
	// Asks is false if no peer is looked up or asked at all.
	Asks bool
	// Waits is false with no name to resolve, or no agent needed from one. One round is then a streak.
	Waits bool
	// Need is the other agents of a good round. Insists means that it is the user's own figure.
	Need    int
	Insists bool
	Streak  dnswait.Streak
	// NeedsAnswer means that a streak counts only once a peer has answered.
	NeedsAnswer bool
	// ProofAfter is the time that a streak gets before proof will do.
	ProofAfter time.Duration
	// Patience is the wait after which a sighting will do, and BlindPatience that after which none is needed.
	Patience, BlindPatience time.Duration
	// FirstPod means that the others of a StatefulSet may wait for this server, or join it.
	FirstPod bool
	// Hold is how long a veto lasts before it fails the start.
	Hold                       time.Duration
	VetoesKey, VetoesStrangers bool
	Timeout                    time.Duration
	// These say whether Timeout fails the start, after a sighting and without one.
	FailsSighted, FailsBlind bool

	// CanFollowUp means that a process may stay behind, until the agent knows as many Servers.
	CanFollowUp bool
	Servers     int
}

// FollowsUpServer reports whether somebody will see to a server that starts too early.
func (p Policy) FollowsUpServer() bool { return p.CanFollowUp && p.Role != Client }

func decidePolicy(f Facts, key Key) Policy {
	c, r, peers := f.Config, f.Request, f.Joins.Gating()
	p := Policy{
		// An unread config may change the role, the key and the peers.
		Asks:      !f.Skips(CheckPeers) && len(peers) <= dnswait.MaxPeers && len(c.Unread) == 0 && f.Network.Known,
		VetoesKey: key.Known && !key.FromKeyring && !c.DisableKeyringFile.V && !f.Joins.UseProvider() && !f.Skips(CheckGossipKey),
		Timeout:   r.Timeout, VetoesStrangers: !f.Skips(CheckCluster),
	}
	p.CanFollowUp = p.Asks && len(peers) > 0 && key.Known && len(r.FollowUpCommand) > 0 && !r.StartsLater
	p.takeRole(f)
	if r.MinPeers != nil {
		p.Need, p.Insists = *r.MinPeers, true
	}
	p.FailsSighted = r.OnTimeout == onTimeoutFail
	p.FailsBlind = p.FailsSighted || r.OnTimeout == onTimeoutAuto && p.Role == NewServer
	// Started with no address, it would have nobody to join for good.
	if f.needsPrograms() && !p.CanFollowUp && len(f.Disk.V.Memory.Peers) == 0 && p.Role == Client {
		p.BlindPatience, p.FailsBlind = Never, r.OnTimeout != onTimeoutStart
	}
	// A literal address is what the user wrote, and waiting will not change it.
	hasNames := slices.ContainsFunc(peers, IsName)
	if hasNames {
		p.Hold = longWait
	}
	isSeedOfJoin := c.Server.V && f.joinsOnlyItselfOnce() && !p.Insists
	p.Waits = p.Asks && hasNames && len(f.LiteralOthers()) < p.Need && !isSeedOfJoin
	p.Streak, p.ProofAfter = dnswait.Streak{Need: p.Need, Length: r.Streak}, 2*time.Duration(r.Streak)*r.Interval
	if p.Role != ServerWithState { // nobody needs its vote, so a long streak gets its chance
		p.Patience, p.BlindPatience = max(p.Patience, p.ProofAfter), max(p.BlindPatience, p.ProofAfter)
	}
	host, _, _ := strings.Cut(c.NodeName.V, ".")
	p.FirstPod = c.Server.V && strings.HasSuffix(host, "-0")
	if !p.Waits {
		p.Streak = dnswait.Streak{}
	}
	// Before 1.15, a failed -join ends Consul.
	mayEnd := len(c.StartJoin) > 0 && !f.joinsOnlyItselfOnce()
	p.NeedsAnswer = p.Role == Client && (mayEnd || p.Waits && f.forgoesHostID()) && key.Known && !p.Insists && !p.FailsSighted
	if !p.Waits || p.Insists {
		p.ProofAfter = Never
	}
	if !p.Waits && !p.NeedsAnswer || p.Insists || p.FailsSighted {
		p.Patience, p.BlindPatience = Never, Never
	}
	return p
}

func (p *Policy) takeRole(f Facts) {
	c, disk := f.Config, f.Disk.V
	p.Need, p.Servers, p.Patience, p.BlindPatience = 1, 1, longWait, longWait
	switch {
	case !c.Server.V:
		if len(disk.Memory.Peers) > 0 {
			p.Need = 0
		}
		if len(c.StartJoin) == 0 {
			p.Patience, p.BlindPatience = clientPatience, clientPatience
		}
		return
	case disk.RaftState.V:
		// Its vote may be the one that the others need.
		if p.Role, p.Patience = ServerWithState, 2*time.Second; p.CanFollowUp {
			p.BlindPatience = p.Patience
		}
	default:
		p.Role, p.Patience, p.BlindPatience = NewServer, 5*time.Second, Never
		p.Need = max(c.BootstrapExpect.V-1, 1)
	}
	if c.Bootstrap.V || c.BootstrapExpect.V == 1 {
		p.Need = 0
	}
	p.Servers = max(c.BootstrapExpect.V, len(disk.Raft), p.Need+1)
}
