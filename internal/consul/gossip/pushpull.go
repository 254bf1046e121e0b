package gossip

import (
	"context"
	"errors"
	"iter"
	"net"
	"net/netip"
)

// A member takes about 350 bytes. The size applies before and after decompression.
const (
	maxListSize = 32 << 20
	maxMembers  = 100_000
)

// Members pulls a peer's member list. It offers no member of its own, so it joins nothing.
func (c Client) Members(ctx context.Context, peer netip.AddrPort) (List, error) {
	return c.pushPull(ctx, peer, List{}, false)
}

// MembersOfEach asks all the peers at once, and gives the lists as they come.
func (c Client) MembersOfEach(ctx context.Context, peers []netip.AddrPort) iter.Seq[List] {
	return func(yield func(List) bool) {
		lists := make(chan List, len(peers))
		for _, peer := range peers {
			go func() {
				list, _ := c.Members(ctx, peer) // an empty list is passed over
				lists <- list
			}()
		}
		for range peers {
			if list := <-lists; len(list.Members) > 0 && !yield(list) {
				return
			}
		}
	}
}

// MembersOver is Members on a connection from Dial, which it closes.
func (c Client) MembersOver(ctx context.Context, conn net.Conn, peer netip.AddrPort) (List, error) {
	return c.pushPullOver(ctx, conn, peer, List{}, false)
}

func (c Client) pushPull(ctx context.Context, peer netip.AddrPort, offer List, join bool) (List, error) {
	conn, err := Dial(ctx, peer)
	if err != nil {
		return List{}, err
	}
	return c.pushPullOver(ctx, conn, peer, offer, join)
}

var errRefused = errors.New("the peer refuses the request")

func (c Client) pushPullOver(ctx context.Context, conn net.Conn, peer netip.AddrPort, offer List, join bool) (List, error) {
	reply, err := c.exchange(ctx, conn, encodeList(offer, join), c.sendingKey(), maxListSize)
	switch {
	case err != nil:
		return List{}, err
	case !c.accepts(reply):
		return List{}, errUnreadable
	case reply.body[0] == typeError:
		return List{}, errRefused
	}
	list, err := decodeList(reply.body)
	if err != nil {
		return List{}, err
	}
	list.From, list.Key = peer, reply.key
	return list, nil
}

func encodeList(list List, join bool) message {
	out := newMessage(typePushPull, 3).
		number("Nodes", uint32(len(list.Members))).number("UserStateLen", uint32(len(list.serfState))).flag("Join", join)
	for _, m := range list.Members {
		out = out.record(7).raw("Name", []byte(m.Name)).number("State", uint32(m.State)).entry(m)
	}
	return append(out, list.serfState...)
}

// entry adds the five fields that a list's entry shares with an alive message.
func (m message) entry(of Member) message {
	return m.raw("Addr", of.rawAddr).number("Port", uint32(of.Addr.Port())).
		raw("Meta", of.meta).number("Incarnation", of.Incarnation).raw("Vsn", of.versions)
}

// decodeList accepts a list only if it is whole.
func decodeList(body []byte) (List, error) {
	const versionCount = 6
	header, rest, err := readRecord(body[1:])
	switch {
	case err != nil || body[0] != typePushPull:
		return List{}, errNotMemberlist
	case header.nodes == 0:
		return List{}, readMarker(header, rest)
	case header.nodes > maxMembers:
		return List{}, errTooLarge
	}
	var list List
	for range header.nodes {
		var f fields
		f, rest, err = readRecord(rest)
		addr, isAddr := netip.AddrFromSlice(f.addr)
		if err != nil || !isAddr || len(f.name) == 0 || f.port > 0xffff || State(f.state) > Left || len(f.versions) < versionCount {
			return List{}, errNotMemberlist
		}
		list.Members = append(list.Members, Member{
			Name: string(f.name), Addr: netip.AddrPortFrom(addr.Unmap(), uint16(f.port)), State: State(f.state), Incarnation: f.incarnation,
			rawAddr: f.addr, meta: f.meta, versions: f.versions,
		})
	}
	if uint32(len(rest)) != header.userStateLen {
		return List{}, errNotMemberlist
	}
	list.serfState = rest
	return list, nil
}
