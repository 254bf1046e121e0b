package gossip

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
)

// KeyMatch is how a peer's encryption relates to ours.
type KeyMatch int

// The ways in which two agents agree or disagree.
const (
	Accepted       KeyMatch = iota + 1 // the peer holds our key, or neither side has one
	Rejected                           // the peer has only other keys
	PeerHasNone                        // we have a key and the peer has none
	WeHaveNone                         // the peer demands a key and we have none
	PeerUsesOther                      // the peer holds our key, but speaks with one that we lack
	PeerLacksFirst                     // the peer holds a key of our keyring, but not our primary
)

// KeyProof is one peer's answer about the key.
type KeyProof struct {
	Peer  netip.AddrPort
	Match KeyMatch
	// CanTalk is whether the agent could gossip with the peer as things stand.
	// With an encrypt_verify setting off, that differs from Match being Accepted.
	CanTalk bool
}

// Agrees is also true of a peer with no key yet, as while a cluster brings one in.
func (p KeyProof) Agrees() bool { return p.CanTalk && (p.Match == Accepted || p.Match == PeerHasNone) }

// ProofFrom returns the proof that a list holds, if it needs no further question.
func (c Client) ProofFrom(list List) (KeyProof, bool) {
	plain := len(c.Keys) == 0
	return KeyProof{list.From, Accepted, true}, plain || c.sendingKey() != nil && list.Key != nil
}

// ProveKey tells by pings how the peer's encryption relates to ours.
func (c Client) ProveKey(ctx context.Context, peer netip.AddrPort) (KeyProof, error) {
	if len(c.Keys) == 0 {
		switch r, err := c.ping(ctx, peer, "", nil); {
		case err != nil:
			return KeyProof{}, err
		case r.ack:
			return KeyProof{peer, Accepted, true}, nil
		case r.encrypted || strings.Contains(r.refusal, "not encrypted"):
			return KeyProof{peer, WeHaveNone, false}, nil
		}
		return KeyProof{}, errNotMemberlist
	}
	r, err := c.ping(ctx, peer, "", &c.Keys[0])
	if err != nil {
		return KeyProof{}, err
	}
	match, err := c.match(ctx, peer, r)
	proof := KeyProof{peer, match, r.ack && c.accepts(r.frame)}
	if !c.VerifyOutgoing {
		proof.CanTalk = c.Ping(ctx, peer, "") == Present
	}
	return proof, err
}

// match reads the reply to a ping under our primary key.
func (c Client) match(ctx context.Context, peer netip.AddrPort, r pingReply) (KeyMatch, error) {
	switch {
	case r.ack:
		return Accepted, nil
	case strings.Contains(r.refusal, "encryption is not configured"):
		return PeerHasNone, nil
	case r.readable() && !strings.Contains(r.refusal, "decrypt"):
		return 0, errNotMemberlist
	case r.key != nil:
		return PeerLacksFirst, nil
	}
	// We cannot read the peer, but it shows whether it can read us: it hangs up
	// on a ping for a stranger, and answers one that it cannot decrypt.
	for i := range c.Keys {
		if _, err := c.ping(ctx, peer, "consul-init key check", &c.Keys[i]); errors.Is(err, errHungUp) {
			if i == 0 {
				return PeerUsesOther, nil
			}
			return PeerLacksFirst, nil
		}
	}
	return Rejected, nil
}

// KeyInUse returns the index of the key that the peer speaks with, if we hold
// it. Even a peer's refusal comes under that key.
func (c Client) KeyInUse(ctx context.Context, peer netip.AddrPort) (int, bool) {
	r, err := c.ping(ctx, peer, "", c.sendingKey())
	if err != nil || r.key == nil {
		return 0, false
	}
	return slices.Index(c.Keys, *r.key), true
}
