package cluster

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"strings"

	"github.com/consul-init/consul-init/keyring"
)

// Gossip is how the agent will speak to its peers.
type Gossip struct {
	// Keys is the keyring, primary first. It is empty for plain text.
	Keys                           []keyring.Key
	VerifyIncoming, VerifyOutgoing bool
}

// KeyMatch is how a peer's encryption relates to ours.
type KeyMatch int

// The ways in which two agents agree or disagree.
const (
	Unknown        KeyMatch = iota // the peer gave no usable answer
	Accepted                       // the peer holds our key, or neither side has one
	Rejected                       // the peer has only other keys
	PeerHasNone                    // we have a key and the peer has none
	WeHaveNone                     // the peer demands a key and we have none
	PeerUsesOther                  // the peer holds our key, but speaks with one that we lack
	PeerLacksFirst                 // the peer holds a key of our keyring, but not our primary
)

// KeyProof is one peer's answer about the key.
type KeyProof struct {
	Peer  netip.AddrPort
	Match KeyMatch
	// CanTalk is whether the agent could gossip with the peer as things stand.
	// With an encrypt_verify setting off, that differs from Match being Accepted.
	CanTalk bool
}

var errHungUp = errors.New("hung up without a reply")

// ping sends one TCP ping, which joins nothing.
func (g Gossip) ping(ctx context.Context, peer netip.AddrPort, node string, key *keyring.Key) (reply, error) {
	message := pingMessage{SeqNo: rand.Uint32(), Node: node}
	request, err := encodePing(message, key)
	if err != nil {
		return reply{}, err
	}
	conn, err := dial(ctx, peer)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := conn.Write(request); err != nil {
		return reply{}, err
	}
	// The peer closes the connection after its reply.
	data, err := io.ReadAll(io.LimitReader(conn, maxReplySize))
	switch {
	case len(data) > 0:
		return decodeReply(data, g.Keys, message.SeqNo)
	case err == nil:
		err = errHungUp
	}
	return reply{}, err
}

func dial(ctx context.Context, peer netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", peer.String())
}

// answers reports whether the agent called node, or any agent if node is empty,
// acknowledges a ping that is sent and read as our agent would.
func (g Gossip) answers(ctx context.Context, peer netip.AddrPort, node string) bool {
	var key *keyring.Key
	if len(g.Keys) > 0 && g.VerifyOutgoing {
		key = &g.Keys[0]
	}
	r, err := g.ping(ctx, peer, node, key)
	return err == nil && g.takes(r)
}

func (g Gossip) takes(r reply) bool {
	return r.ack && (r.encrypted || len(g.Keys) == 0 || !g.VerifyIncoming)
}

func (g Gossip) prove(ctx context.Context, peer netip.AddrPort) (KeyProof, error) {
	proof := KeyProof{Peer: peer}
	if len(g.Keys) == 0 {
		r, err := g.ping(ctx, peer, "", nil)
		switch {
		case r.ack:
			proof.Match, proof.CanTalk = Accepted, true
		case r.encrypted || strings.Contains(r.refusal, "not encrypted"):
			proof.Match = WeHaveNone
		}
		return proof, err
	}
	r, err := g.ping(ctx, peer, "", &g.Keys[0])
	if err != nil {
		return proof, err
	}
	proof.Match, proof.CanTalk = g.match(ctx, peer, r), g.takes(r)
	if !g.VerifyOutgoing {
		proof.CanTalk = g.answers(ctx, peer, "")
	}
	return proof, nil
}

// match reads the reply to a ping under our primary key.
func (g Gossip) match(ctx context.Context, peer netip.AddrPort, r reply) KeyMatch {
	switch {
	case r.ack:
		return Accepted
	case strings.Contains(r.refusal, "encryption is not configured"):
		return PeerHasNone
	case r.readable && !strings.Contains(r.refusal, "decrypt"):
		return Unknown
	case r.readable && r.encrypted:
		return PeerLacksFirst
	}
	// We cannot read the peer, but it shows whether it can read us: it hangs up
	// on a ping for a stranger, and answers one that it cannot decrypt.
	for i := range g.Keys {
		if _, err := g.ping(ctx, peer, "consul-init key check", &g.Keys[i]); errors.Is(err, errHungUp) {
			if i == 0 {
				return PeerUsesOther
			}
			return PeerLacksFirst
		}
	}
	return Rejected
}
