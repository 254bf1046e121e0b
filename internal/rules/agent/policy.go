package agent

import (
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/dnswait"
)

// Policy is the settings of the gate's rules for one agent. docs/gate.md describes the rules.
type Policy struct {
	Role Role
	// HasFormerPool is true of a client whose serf snapshot lists peers. Consul rejoins those by
	// itself, and also joins what the entries give. If these are two clusters, the client merges them.
	HasFormerPool bool
	// Asks is false if no peer is looked up or asked at all.
	Asks bool

	Streak StreakRule
	// ProofAfter is when an answer from the agent's cluster opens the gate without a streak.
	ProofAfter time.Duration
	Patience   PatienceRule
	Veto       VetoRule
	Deadline   DeadlineRule
	EmptyDisk  EmptyDiskRule

	FollowUp FollowUpRule
}

// StreakRule opens the gate when enough peers have resolved, several rounds in a row.
type StreakRule struct {
	// Need is how many other agents a good round gives. NeedIsUsers means that --min-peers set it.
	Need        int
	NeedIsUsers bool
	// Length is how many good rounds make a streak.
	Length int
	// Waits is false if no name has to resolve. Any one round is then a streak.
	Waits bool
	// NeedsAnswer means that a streak counts only once a peer has answered.
	NeedsAnswer bool
}

// Counter returns a streak of no rounds yet.
func (r StreakRule) Counter() dnswait.Streak {
	if !r.Waits {
		return dnswait.Streak{}
	}
	return dnswait.Streak{Need: r.Need, Length: r.Length}
}

// PatienceRule opens the gate without a streak, once the agent has waited long enough.
type PatienceRule struct {
	// WithAddress is the wait if DNS has given some address, and Blind if it has given none.
	WithAddress, Blind time.Duration
	// FirstPod means that the agent does not wait if DNS gives only itself. It is the first
	// server of a StatefulSet, whose other pods may be waiting for it.
	FirstPod bool
}

// VetoRule keeps the gate shut while the peers are the wrong ones.
type VetoRule struct {
	// OnKey is for peers that refuse the agent's key, and OnOtherCluster for peers of another cluster.
	OnKey, OnOtherCluster bool
	// Hold is how long a veto lasts before it fails the start.
	Hold time.Duration
	// GuardsOwnCluster is set for an agent that has a cluster, which a join to another would merge with that.
	GuardsOwnCluster bool
	// LostAnswers is how long such an agent repeats a lookup or a question that gets no reply, to learn what Consul will join.
	// Even an election waits for that, since a merge loses data. It is 0 if the join entries are only addresses.
	LostAnswers time.Duration
}

// DeadlineRule ends the wait. The agent then starts, unless one of these says that it fails.
type DeadlineRule struct {
	After time.Duration
	// FailsWithAddress applies if DNS has given some address, and FailsBlind if it has given none.
	FailsWithAddress, FailsBlind bool
}

// EmptyDiskRule keeps the gate shut while the server's start would let an empty disk decide an election.
type EmptyDiskRule struct {
	Applies bool
	// HasDeadline is set only by --on-timeout. Otherwise the server stays, since the others need to hear where its log ends.
	HasDeadline bool
}

// FollowUpRule is about the process that may stay behind, to join the agent to its peers.
type FollowUpRule struct {
	Possible bool
	// Servers is how many servers the agent must know for that process to end.
	Servers int
}

// FollowsUpServer reports whether a server that starts too early will still be joined to its peers.
func (p Policy) FollowsUpServer() bool { return p.FollowUp.Possible && p.Role != Client }

// gatePolicy takes the agent's row from the table of roles. Each rule then applies the user's flags to that row.
func gatePolicy(f Facts, key Key) Policy {
	followUp := canFollowUp(f, key)
	row := rowFor(f, followUp)
	streak := streakRule(f, key, row)
	return Policy{
		Role:          row.role,
		HasFormerPool: hasFormerPool(f, row),
		Asks:          canAsk(f),
		Streak:        streak,
		ProofAfter:    proofAfter(f, streak),
		Patience:      patienceRule(f, row, streak),
		Veto:          vetoRule(f, key, row),
		Deadline:      deadlineRule(f, row),
		EmptyDisk:     emptyDiskRule(f, key, row),
		FollowUp:      FollowUpRule{Possible: followUp, Servers: serversExpected(f, row)},
	}
}

func hasFormerPool(f Facts, row roleRow) bool {
	return row.role == Client && len(f.Disk.V.Remembered.Peers) > 0
}

func canAsk(f Facts) bool {
	// A config that could not be read may change the role, the key and the peers.
	settingsKnown := len(f.Config.Unread) == 0 && f.Network.Known
	// Entries past the limit are refused by a check, and not looked up.
	return settingsKnown && !f.Skips(CheckPeers) && len(f.Joins.Gating()) <= dnswait.MaxPeers
}

func canFollowUp(f Facts, key Key) bool {
	canStayBehind := len(f.Request.FollowUpCommand) > 0 && !f.Request.StartsLater
	return canStayBehind && canAsk(f) && key.Known && len(f.Joins.Gating()) > 0
}

func serversExpected(f Facts, row roleRow) int {
	if row.role == Client {
		return 1
	}
	return max(f.Config.BootstrapExpect.V, len(f.Disk.V.Raft), row.need+1)
}

func streakRule(f Facts, key Key, row roleRow) StreakRule {
	rule := StreakRule{Need: row.need, Length: f.Request.Streak}
	if minPeers := f.Request.MinPeers; minPeers != nil {
		rule.Need = *minPeers
		rule.NeedIsUsers = true
	}

	// The other servers name this one in their -join, and end if it is not up.
	othersJoinIt := row.role != Client && f.startJoinIsOnlyItself() && !rule.NeedIsUsers
	literalsAreEnough := len(f.LiteralOthers()) >= rule.Need
	rule.Waits = canAsk(f) && hasNames(f) && !literalsAreEnough && !othersJoinIt

	if row.role == Client && key.Known && !userDemandsStreak(f) {
		// Before Consul 1.15, a failed -join ends the agent.
		joinMayEndIt := len(f.Config.StartJoin) > 0 && !f.startJoinIsOnlyItself()
		// Only a peer's member list shows which ID a former self had, and whether that holds the name.
		mayHaveFormerSelf := rule.Waits && f.replacesHostID()
		rule.NeedsAnswer = joinMayEndIt || mayHaveFormerSelf
	}
	return rule
}

func proofAfter(f Facts, streak StreakRule) time.Duration {
	if !streak.Waits || streak.NeedIsUsers {
		return Never
	}
	return timeForStreak(f)
}

func patienceRule(f Facts, row roleRow, streak StreakRule) PatienceRule {
	nothingToWaitFor := !streak.Waits && !streak.NeedsAnswer
	if nothingToWaitFor || userDemandsStreak(f) {
		return PatienceRule{WithAddress: Never, Blind: Never}
	}

	rule := PatienceRule{WithAddress: row.patience, Blind: row.blindPatience}
	// A long --streak gets its time, unless the others may need this agent's vote.
	if row.role != ServerWithState {
		rule.WithAddress = max(rule.WithAddress, timeForStreak(f))
		rule.Blind = max(rule.Blind, timeForStreak(f))
	}
	host, _, _ := strings.Cut(f.Config.NodeName.V, ".")
	rule.FirstPod = row.role != Client && strings.HasSuffix(host, "-0")
	return rule
}

func vetoRule(f Facts, key Key, row roleRow) VetoRule {
	if _, hasSeparatePool := f.Config.SeparatePool(); hasSeparatePool {
		return VetoRule{} // the peers answer for the default pool
	}
	// A wrong key is worth a stop only if Consul would save it in a new keyring file, where it beats the corrected setting.
	wouldSaveKey := key.Known && !key.FromKeyring && !f.Config.DisableKeyringFile.V
	rule := VetoRule{
		// A provider= entry may give other peers than those that refuse.
		OnKey:          wouldSaveKey && !f.Joins.UseProvider() && !f.Skips(CheckGossipKey),
		OnOtherCluster: !f.Skips(CheckCluster),
	}
	// A stale DNS record may go away. A literal address is what the user wrote, and waiting will not change it.
	if hasNames(f) {
		rule.Hold = 20 * time.Second
	}

	hasCluster := row.role == ServerWithState || hasFormerPool(f, row)
	rule.GuardsOwnCluster = hasCluster && rule.OnOtherCluster
	if rule.GuardsOwnCluster && hasNames(f) {
		rule.LostAnswers = 5 * time.Second // as long as Consul's resolver waits before it asks again
	}
	return rule
}

func deadlineRule(f Facts, row roleRow) DeadlineRule {
	after := f.Request.Timeout
	switch f.Request.OnTimeout {
	case onTimeoutFail:
		return DeadlineRule{After: after, FailsWithAddress: true, FailsBlind: true}
	case onTimeoutStart:
		return DeadlineRule{After: after}
	}
	// An agent that must not start without an address does not do so at the deadline either.
	return DeadlineRule{After: after, FailsBlind: row.blindPatience == Never}
}

func emptyDiskRule(f Facts, key Key, row roleRow) EmptyDiskRule {
	// With peers.json, the operator has decided which log wins.
	recovery := f.Disk.V.Recovery
	recovers := recovery != nil && recovery.Heeded
	return EmptyDiskRule{
		Applies:     row.role != Client && canAsk(f) && key.Known && !recovers && !f.Skips(CheckCluster),
		HasDeadline: f.Request.OnTimeout != onTimeoutAuto,
	}
}

// userDemandsStreak is true for the flags that take patience away: --min-peers and --on-timeout fail.
func userDemandsStreak(f Facts) bool {
	return f.Request.MinPeers != nil || f.Request.OnTimeout == onTimeoutFail
}

// timeForStreak is twice what an unbroken streak takes: 1 s by default.
func timeForStreak(f Facts) time.Duration {
	return 2 * time.Duration(f.Request.Streak) * f.Request.Interval
}

func hasNames(f Facts) bool { return slices.ContainsFunc(f.Joins.Gating(), IsName) }
