package agent

import (
	"math"
	"time"
)

// Role is what an agent stands to lose by starting early, or by not starting.
type Role int

// The roles.
const (
	Client Role = iota
	NewServer
	ServerWithState
)

// Never is the time of a rule that does not apply.
const Never time.Duration = math.MaxInt64

// roleRow is one row of the table in docs/gate.md: how an agent waits if no flag says otherwise.
type roleRow struct {
	role Role
	// need is how many other agents a good round gives.
	need int
	// patience is how long the agent waits if DNS gives some address, and blindPatience if it gives none.
	patience, blindPatience time.Duration
}

// rowFor is the table. followUp says whether a process can stay behind, to join the agent to its peers later.
func rowFor(f Facts, followUp bool) roleRow {
	const s = time.Second
	server := f.Config.Server.V
	hasRaftState := f.Disk.V.RaftState.V
	row := func(role Role, patience, blindPatience time.Duration) roleRow {
		return roleRow{role: role, need: othersNeeded(f), patience: patience, blindPatience: blindPatience}
	}
	switch {
	case server && hasRaftState && followUp:
		// Its vote may be the one that the others need.
		return row(ServerWithState, 2*s, 2*s)
	case server && hasRaftState:
		// If its first join fails, Consul repeats that only after 30 s.
		return row(ServerWithState, 2*s, 20*s)
	case server:
		// It has no cluster to serve yet, so it gains nothing by starting with no address.
		return row(NewServer, 5*s, Never)
	case len(f.Config.StartJoin) > 0:
		// Before Consul 1.15, a failed -join ends the agent.
		return row(Client, 20*s, clientBlindPatience(f, followUp, 20*s))
	}
	// A client retries soon by itself, and a longer wait only adds to Consul's own slow lookups.
	return row(Client, 8*s, clientBlindPatience(f, followUp, 8*s))
}

// clientBlindPatience is Never for a client whose only way in is the addresses of a --peer
// program. Started without them, it would have nobody to join, for good.
func clientBlindPatience(f Facts, followUp bool, usual time.Duration) time.Duration {
	if f.needsPrograms() && !followUp && len(f.Disk.V.Remembered.Peers) == 0 {
		return Never
	}
	return usual
}

// othersNeeded is the table's column "A good round gives".
func othersNeeded(f Facts) int {
	c := f.Config
	switch {
	case !c.Server.V && len(f.Disk.V.Remembered.Peers) > 0:
		// Consul rejoins the peers of its serf snapshot without DNS.
		return 0
	case !c.Server.V:
		return 1
	case c.Bootstrap.V || c.BootstrapExpect.V == 1:
		// It elects itself.
		return 0
	case f.Disk.V.RaftState.V:
		// One peer leads it to all the others.
		return 1
	}
	return max(c.BootstrapExpect.V-1, 1)
}
