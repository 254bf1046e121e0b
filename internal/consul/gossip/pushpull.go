package gossip

import (
	"context"
	"errors"
	"iter"
	"math"
	"net"
	"net/netip"
)

// Limits on a member list. A member takes about 350 bytes. maxListSize applies before and after decompression.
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

// pushPull is memberlist's exchange of state: the peer merges offer into its list, and replies with its own.
func (c Client) pushPull(ctx context.Context, peer netip.AddrPort, offer List, join bool) (List, error) {
	conn, err := Dial(ctx, peer)
	if err != nil {
		return List{}, err
	}
	return c.pushPullOver(ctx, conn, peer, offer, join)
}

var errRefused = errors.New("the peer refuses the request")

func (c Client) pushPullOver(
	ctx context.Context, conn net.Conn, peer netip.AddrPort, offer List, join bool,
) (List, error) {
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
	list.From = peer
	list.Key = reply.key
	return list, nil
}

// encodeList writes a header, a map for each member, and then serf's state.
func encodeList(list List, join bool) message {
	out := newMessage(typePushPull, 3).
		number("Nodes", uint32(len(list.Members))).
		number("UserStateLen", uint32(len(list.serfState))).
		flag("Join", join)
	for _, m := range list.Members {
		out = out.record(7).
			raw("Name", []byte(m.Name)).
			number("State", uint32(m.State)).
			memberFields(m)
	}
	return append(out, list.serfState...)
}

// memberFields adds the five fields that a list's entry shares with an alive message.
func (m message) memberFields(member Member) message {
	return m.
		raw("Addr", member.rawAddr).
		number("Port", uint32(member.Addr.Port())).
		raw("Meta", member.meta).
		number("Incarnation", member.Incarnation).
		raw("Vsn", member.versions)
}

// decodeList accepts a list only if it is whole.
func decodeList(body []byte) (List, error) {
	header, rest, err := readRecord(body[1:])
	switch {
	case err != nil || body[0] != typePushPull:
		return List{}, errNotMemberlist
	case header.nodes == 0:
		// An agent always lists itself, so this can only be a Listener.
		return List{}, readMarker(header, rest)
	case header.nodes > maxMembers:
		return List{}, errTooLarge
	}

	var members []Member
	for range header.nodes {
		var member Member
		member, rest, err = decodeMember(rest)
		if err != nil {
			return List{}, err
		}
		members = append(members, member)
	}
	if uint32(len(rest)) != header.userStateLen {
		return List{}, errNotMemberlist
	}
	return List{Members: members, serfState: rest}, nil
}

// decodeMember reads the entry at the start of data, and also returns what follows it.
func decodeMember(data []byte) (Member, []byte, error) {
	// The lowest, highest and current protocol version, of memberlist and of serf.
	const versionCount = 6
	entry, rest, err := readRecord(data)
	if err != nil {
		return Member{}, nil, err
	}

	addr, isAddr := netip.AddrFromSlice(entry.addr)
	complete := isAddr && len(entry.name) > 0 && len(entry.versions) >= versionCount
	inRange := entry.port <= math.MaxUint16 && State(entry.state) <= Left
	if !complete || !inRange {
		return Member{}, nil, errNotMemberlist
	}
	return Member{
		Name:        string(entry.name),
		Addr:        netip.AddrPortFrom(addr.Unmap(), uint16(entry.port)),
		State:       State(entry.state),
		Incarnation: entry.incarnation,
		rawAddr:     entry.addr,
		meta:        entry.meta,
		versions:    entry.versions,
	}, rest, nil
}
