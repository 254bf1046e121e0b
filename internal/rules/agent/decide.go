package agent

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/keyring"
)

// Local is the facts, and the decisions that need no peer.
type Local struct {
	Facts
	Key     Key
	Policy  Policy
	Writing Writing
}

// Decide makes the decisions that need no peer.
func Decide(f Facts) Local {
	key := decideKey(f)
	return Local{
		Facts:   f,
		Key:     key,
		Policy:  gatePolicy(f, key),
		Writing: decideWriting(f, key),
	}
}

// Start is all the facts and all the decisions.
type Start struct {
	Local
	Peers Peers

	Identity Identity
	// KeyAgreement is nil if no peer answered about the key.
	KeyAgreement *KeyAgreement
	Generated    Generated
	// JoinsFirst is an address to give as a flag too, if any.
	JoinsFirst string
	// NewKeyring is the keyring to give a new agent, if it has several keys.
	NewKeyring []keyring.Key
	// Handover is the old entry to mark as left, if any.
	Handover *gossip.Member
	// Departed is a client's old entry that has left by itself, under another ID.
	// Only a leader takes that out of the catalog.
	Departed *gossip.Member
	FollowUp bool
}

// Settle makes the decisions that depend on the peers. Each may use those before it.
func Settle(l Local, p Peers) Start {
	if _, hasSeparatePool := l.Config.SeparatePool(); hasSeparatePool {
		p.Survey = nil // names and IDs in the default pool say nothing of this agent's
	}
	s := Start{Local: l, Peers: p}
	s.Identity = decideIdentity(l, p)
	s.KeyAgreement = l.JudgeKey(p)
	s.NewKeyring = s.keyringToWrite()
	s.Handover = s.entryToHandOver()
	s.Departed = s.departedEntry()
	s.FollowUp = s.needsHelpToJoin() || s.needsHelpToRegister()
	s.Generated = s.generate()
	s.JoinsFirst = s.addressAheadOfFlags()
	return s
}

// needsHelpToRegister leaves out the usual start, where the pool has a leader and no former self.
func (s Start) needsHelpToRegister() bool {
	survey := s.Peers.Survey
	if !s.Policy.FollowUp.Possible || !s.MayFindNameHeld() || survey == nil {
		return false
	}
	hadOtherID := survey.Namesake != nil && !s.keepsIDOf(survey.Namesake.Member)
	return hadOtherID || !survey.List.V.ShowsLeader()
}

// needsHelpToJoin trusts only a member list. A steady streak can list dead
// addresses, and literal addresses are no proof that the network is up.
func (s Start) needsHelpToJoin() bool {
	switch {
	case !s.Policy.FollowUp.Possible:
		return false
	case s.Config.Server.V:
		lacksServers := s.otherServersSeen()+1 < s.Policy.FollowUp.Servers
		return lacksServers || s.FormerSelf().Addr.IsValid()
	case s.Peers.ListedSelf:
		// Consul may join only itself, and then stops trying.
		return true
	case len(s.Peers.Met) > 0:
		return false
	}
	// One of Consul's lookups can hang for a minute, and it cannot run a --peer program at all.
	return s.Policy.Streak.Waits || s.needsPrograms()
}

// otherServersSeen counts only in a list from a peer that the agent is going to join.
func (s Start) otherServersSeen() int {
	survey := s.Peers.Survey
	if survey == nil || !slices.Contains(s.Peers.Met, survey.List.V.From) {
		return 0
	}
	others := 0
	for _, server := range survey.List.V.Servers() {
		if server.Name != s.Config.NodeName.V {
			others++
		}
	}
	return others
}
