package gate

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/gossip"
)

const (
	// mostPeers bounds the peers of one kind that a question may reach for.
	mostPeers = 8
	// headStart is how long a peer has to connect before the next is tried too.
	// The address of a deleted pod often says nothing at all.
	headStart = 50 * time.Millisecond
	// Clients start in crowds, and a busy host must not make each of them call every server.
	clientHeadStart = 250 * time.Millisecond
)

// sample spreads the agents that start together over the peers.
func sample(peers []netip.AddrPort) []netip.AddrPort {
	peers = slices.Clone(peers)
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	return peers[:min(len(peers), mostPeers)]
}

// caller connects to peers in order, and to no more than it must.
type caller struct {
	ctx       context.Context
	waiting   []netip.AddrPort
	headStart time.Duration
	// err is why the last peer that failed did not connect.
	err error
}

func newCaller(ctx context.Context, groups ...[]netip.AddrPort) *caller {
	c := &caller{ctx: ctx, headStart: headStart, err: errors.New("no peer to ask")}
	for _, peer := range slices.Concat(groups...) {
		if !slices.Contains(c.waiting, peer) {
			c.waiting = append(c.waiting, peer)
		}
	}
	return c
}

type call struct {
	peer netip.AddrPort
	conn net.Conn
	err  error
}

// connections yields each connection as it is made. The loop's body must close it.
func (c *caller) connections(yield func(netip.AddrPort, net.Conn) bool) {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	calls := make(chan call)
	for ringing := 0; ringing+len(c.waiting) > 0; {
		var impatient <-chan time.Time
		if len(c.waiting) > 0 {
			go ring(ctx, c.waiting[0], calls)
			c.waiting, ringing, impatient = c.waiting[1:], ringing+1, time.After(c.headStart)
		}
		select {
		case call := <-calls:
			if ringing--; call.err != nil {
				c.err = call.err
			} else if !yield(call.peer, call.conn) {
				return
			}
		case <-impatient:
		case <-ctx.Done():
			c.err = ctx.Err()
			return
		}
	}
}

func ring(ctx context.Context, peer netip.AddrPort, calls chan<- call) {
	conn, err := gossip.Dial(ctx, peer)
	select {
	case calls <- call{peer, conn, err}:
	case <-ctx.Done():
		if err == nil {
			conn.Close()
		}
	}
}
