package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/consul-init/consul-init/internal/neterr"
)

// Deadline is what all questions of one survey share.
const Deadline = time.Second

// mostPeers bounds the peers that one question may reach for.
const mostPeers = 8

// Asker asks the peers that the operator configured, and sends its token to no others.
type Asker struct {
	Gossip Gossip
	API    API
}

// Survey is what the peers said.
type Survey struct {
	// Proofs has one entry for each peer that answered about the key. If any
	// agrees, it is the last.
	Proofs []KeyProof
	// KeyErr says why there are no Proofs.
	KeyErr error

	Members []Member
	// MembersErr says why Members is missing or may be partial.
	MembersErr error
	// Holder is a member of another name with the agent's ID, and HolderAnswers
	// is set if it answered a ping to that name.
	Holder        *Member
	HolderAnswers bool
}

// Survey asks all questions at once, for an agent called name that will run
// with the node ID id.
func (a Asker) Survey(ctx context.Context, peers []netip.AddrPort, name, id string) Survey {
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	peers = sample(peers)
	var s Survey
	var wg sync.WaitGroup
	wg.Go(func() {
		s.KeyErr = inTurn(ctx, peers, func(ctx context.Context, peer netip.AddrPort) (bool, error) {
			proof, err := a.Gossip.prove(ctx, peer)
			if err == nil && proof.Match == Unknown {
				err = errNotMemberlist
			}
			if err == nil {
				s.Proofs = append(s.Proofs, proof)
			}
			// One peer with the wrong key must not stop an agent that has the right one.
			return proof.CanTalk, err
		})
	})
	s.MembersErr = inTurn(ctx, peers, func(ctx context.Context, peer netip.AddrPort) (bool, error) {
		members, err := a.API.members(ctx, peer)
		if members != nil {
			s.Members = members
		}
		// Every peer applies the same ACLs.
		return err == nil || errors.Is(err, errFiltered), err
	})
	for _, member := range s.Members {
		if id != "" && strings.EqualFold(member.ID, id) && !strings.EqualFold(member.Name, name) && !s.HolderAnswers {
			s.Holder, s.HolderAnswers = &member, a.Gossip.answers(ctx, member.Addr, member.Name)
		}
	}
	wg.Wait()
	return s
}

// HasLeader reports whether a peer knows a leader.
func (a Asker) HasLeader(ctx context.Context, peers []netip.AddrPort) (has bool) {
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	_ = inTurn(ctx, sample(peers), func(ctx context.Context, peer netip.AddrPort) (done bool, err error) {
		has, err = a.API.hasLeader(ctx, peer)
		return err == nil, err
	})
	return has
}

// AnyListens reports whether a peer accepts a connection on its serf port.
func AnyListens(ctx context.Context, peers []netip.AddrPort) (listens bool) {
	ctx, cancel := context.WithTimeout(ctx, Deadline)
	defer cancel()
	_ = inTurn(ctx, sample(peers), func(ctx context.Context, peer netip.AddrPort) (bool, error) {
		conn, err := dial(ctx, peer)
		if listens = err == nil; listens {
			conn.Close()
		}
		return listens, err
	})
	return listens
}

// sample spreads the agents that start together over the peers.
func sample(peers []netip.AddrPort) []netip.AddrPort {
	peers = slices.Clone(peers)
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	return peers[:min(len(peers), mostPeers)]
}

// inTurn asks one peer after another until ask is done, or two have failed. A
// refused connection burdens nobody, so it does not count. It returns the last
// error, in short.
func inTurn(ctx context.Context, peers []netip.AddrPort, ask func(context.Context, netip.AddrPort) (done bool, err error)) error {
	err, failures := errors.New("no peer to ask"), 0
	for i, peer := range peers {
		share := Deadline
		if failures == 0 && i < len(peers)-1 {
			share /= 2
		}
		turn, cancel := context.WithTimeout(ctx, share)
		var done bool
		done, err = ask(turn, peer)
		timedOut := turn.Err() != nil
		cancel()
		if err != nil && !neterr.Refused(err) {
			failures++
		}
		if err = shorten(err, timedOut); done || failures == 2 || ctx.Err() != nil {
			break
		}
	}
	return err
}

func shorten(err error, timedOut bool) error {
	var urlErr *url.Error
	var opErr *net.OpError
	switch {
	case err != nil && timedOut:
		return errors.New("no answer in time")
	case errors.As(err, &opErr):
		return opErr.Err
	case errors.As(err, &urlErr):
		return urlErr.Err
	}
	return err
}
