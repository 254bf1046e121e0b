package agent

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/keyring"
	"github.com/consul-init/consul-init/nodeid"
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
	return Local{Facts: f, Key: key, Policy: decidePolicy(f, key), Writing: decideWriting(f, key)}
}

// Start is all the facts and all the decisions.
type Start struct {
	Local
	Peers Peers

	Identity     Identity
	KeyAgreement *KeyAgreement
	Generated    Generated
	// JoinsFirst is an address to give as a flag too, if any.
	JoinsFirst string
	// NewKeyring is the keyring to give a new agent, if it has several keys.
	NewKeyring []keyring.Key
	// Handover is the old entry to mark as left, if any.
	Handover *gossip.Member
	// Departed is a client's old entry that has left by itself, under another ID. Only a leader takes that out of the catalog.
	Departed *gossip.Member
	FollowUp bool
}

// Settle makes the decisions that depend on the peers.
func Settle(l Local, p Peers) Start {
	s := Start{Local: l, Peers: p, Identity: decideIdentity(l, p), KeyAgreement: l.JudgeKey(p)}
	ring := ringInUse(l.Key, p.Survey)
	s.FollowUp = l.needsFollowUp(p)
	if l.Key.ChoosesKey() && !l.Config.DisableKeyringFile.V && l.Disk.Known() && !l.PassThrough {
		s.NewKeyring = ring
	}
	if namesake := s.InTheWay(); namesake != nil && l.isGone(*namesake) && !l.Request.NoHandover {
		s.Handover = &namesake.Member
	}
	if p.Survey != nil && !l.Config.Server.V && !l.Request.NoHandover {
		if old := p.Survey.Namesake; old != nil && old.State == gossip.Left && !s.keepsIDOf(old.Member) {
			s.Departed = &old.Member
		}
	}
	s.Generated = generate(s, ring)
	s.JoinsFirst = s.addressAheadOfFlags()
	return s
}

// needsFollowUp trusts only a member list. A steady streak can list dead
// addresses, and literal addresses are no proof that the network is up.
func (l Local) needsFollowUp(p Peers) bool {
	if !l.Policy.CanFollowUp || !l.Config.Server.V {
		// Consul cannot run a program again, and one of its lookups can hang for a minute.
		return l.Policy.CanFollowUp && (p.ListedSelf || len(p.Met) == 0 && (l.Policy.Waits || l.needsPrograms()))
	}
	others := 0
	if p.Survey != nil && slices.Contains(p.Met, p.Survey.List.V.From) {
		for _, server := range p.Survey.List.V.Servers() {
			if server.Name != l.Config.NodeName.V {
				others++
			}
		}
	}
	return others+1 < l.Policy.Servers
}

// Speaker returns a client that speaks with the key that the agent will really start with.
func (s Start) Speaker() gossip.Client {
	client := s.Gossip()
	client.Keys = ringInUse(s.Key, s.Peers.Survey)
	return client
}

// InTheWay returns the namesake if Consul would refuse the agent because of it:
// it has not left, and has another address or another ID.
func (s Start) InTheWay() *ProbedMember {
	if s.Peers.Survey == nil {
		return nil
	}
	namesake := s.Peers.Survey.Namesake
	if namesake == nil || namesake.State == gossip.Left || namesake.Addr == s.Network.Member() && s.keepsIDOf(namesake.Member) {
		return nil
	}
	return namesake
}

func (s Start) keepsIDOf(old gossip.Member) bool {
	return old.ID() == s.Identity.ID || s.Identity.ID == "" && !s.consulDrawsID()
}

// consulDrawsID is true if Consul will make up a random ID, which no member can have.
func (s Start) consulDrawsID() bool {
	return s.Request.NodeIDMode == nodeid.ModeOff && s.Config.NodeID.V == "" && s.Config.DisableHostNodeID.V && s.Disk.V.ID.Known()
}

// ringInUse puts the key that the peers speak with first.
func ringInUse(k Key, survey *Survey) []keyring.Key {
	if survey == nil {
		return k.Ring
	}
	return WithPrimary(k.Ring, survey.KeyInUse)
}

// WithPrimary returns ring with its i-th key first.
func WithPrimary(ring []keyring.Key, i int) []keyring.Key {
	if i == 0 {
		return ring
	}
	return slices.Concat(ring[i:i+1], ring[:i], ring[i+1:])
}
