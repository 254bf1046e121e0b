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

// Agrees reports whether the agent can gossip with the peer, and their keys do not conflict.
// That includes a peer with no key yet, as while a cluster turns encryption on.
func (p KeyProof) Agrees() bool {
	noConflict := p.Match == Accepted || p.Match == PeerHasNone
	return p.CanTalk && noConflict
}

// ProofFrom returns the proof that pulling a list has given. It reports false if it takes ProveKey to tell.
func (c Client) ProofFrom(list List) (KeyProof, bool) {
	noKey := len(c.Keys) == 0
	encryptedBothWays := c.sendingKey() != nil && list.Key != nil
	return KeyProof{Peer: list.From, Match: Accepted, CanTalk: true}, noKey || encryptedBothWays
}

// ProveKey tells by pings how the peer's encryption relates to ours.
func (c Client) ProveKey(ctx context.Context, peer netip.AddrPort) (KeyProof, error) {
	if len(c.Keys) == 0 {
		return c.provePlainText(ctx, peer)
	}
	reply, err := c.ping(ctx, peer, "", &c.Keys[0])
	if err != nil {
		return KeyProof{}, err
	}

	match, err := c.match(ctx, peer, reply)
	canTalk := reply.ack && c.accepts(reply.frame)
	if !c.VerifyOutgoing {
		// The agent will send plain text, which the first ping has not tried.
		canTalk = c.Ping(ctx, peer, "") == Present
	}
	return KeyProof{Peer: peer, Match: match, CanTalk: canTalk}, err
}

// provePlainText is ProveKey for an agent that has no key.
func (c Client) provePlainText(ctx context.Context, peer netip.AddrPort) (KeyProof, error) {
	reply, err := c.ping(ctx, peer, "", nil)
	switch {
	case err != nil:
		return KeyProof{}, err
	case reply.ack:
		return KeyProof{Peer: peer, Match: Accepted, CanTalk: true}, nil
	case reply.encrypted || strings.Contains(reply.refusal, "not encrypted"):
		return KeyProof{Peer: peer, Match: WeHaveNone}, nil
	}
	return KeyProof{}, errNotMemberlist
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

	// We cannot read the peer, but it shows whether it can read us. If it can, it
	// hangs up on a ping for another name. If it cannot, it replies with an error.
	for i := range c.Keys {
		_, err := c.ping(ctx, peer, "consul-init key check", &c.Keys[i])
		if !errors.Is(err, errHungUp) {
			continue
		}
		if i == 0 {
			return PeerUsesOther, nil
		}
		return PeerLacksFirst, nil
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
