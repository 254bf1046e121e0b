package gossip

import (
	"context"
	"errors"
	"iter"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/keyring"
)

// A member takes about 350 bytes. The size applies before and after decompression.
const (
	maxListSize = 32 << 20
	maxMembers  = 100_000
)

// State is what a pool believes of a member.
type State uint32

// The states, as memberlist numbers them.
const (
	Alive State = iota
	Suspect
	Dead
	Left
)

// Member is one entry of a member list. Its name and tags are a peer's text.
type Member struct {
	Name        string
	Addr        netip.AddrPort
	State       State
	Incarnation uint32

	// These are kept as they came, so that the entry can be passed on unchanged.
	rawAddr, meta, versions []byte
}

// serf puts this byte in front of its tags.
const tagsMark = 0xff

// WithTags returns m with the given names and values as its only tags.
func (m Member) WithTags(pairs ...string) Member {
	meta := message{tagsMark}.record(uint32(len(pairs) / 2))
	for pair := range slices.Chunk(pairs, 2) {
		meta = meta.raw(pair[0], []byte(pair[1]))
	}
	m.meta = meta
	return m
}

// Tag returns one of the member's tags, such as id, dc, role, expect or port.
func (m Member) Tag(name string) string {
	if len(m.meta) == 0 || m.meta[0] != tagsMark {
		return ""
	}
	count, rest, err := msgp.ReadMapHeaderBytes(m.meta[1:])
	for ; err == nil && count > 0; count-- {
		var key, value []byte
		if key, rest, err = msgp.ReadMapKeyZC(rest); err == nil {
			value, rest, err = msgp.ReadMapKeyZC(rest)
		}
		if err == nil && string(key) == name {
			return string(value)
		}
	}
	return ""
}

// ID returns the member's node ID in lower case.
func (m Member) ID() string { return strings.ToLower(m.Tag("id")) }

// IsServer reports whether the member is a Consul server.
func (m Member) IsServer() bool { return m.Tag("role") == "consul" }

// IsReplica reports whether the member is a server that is never meant to vote.
func (m Member) IsReplica() bool { return m.Tag("nonvoter") != "" || m.Tag("read_replica") != "" }

// Running reports whether the pool still takes the member for running.
func (m Member) Running() bool { return m.State == Alive || m.State == Suspect }

// Expect returns a server's bootstrap_expect, or 0 if it has none.
func (m Member) Expect() int {
	count, _ := strconv.Atoi(m.Tag("expect"))
	return count
}

// Port returns the member's address with the port that a tag gives.
func (m Member) Port(tag string) (netip.AddrPort, bool) {
	port, err := strconv.ParseUint(m.Tag(tag), 10, 16)
	return netip.AddrPortFrom(m.Addr.Addr(), uint16(port)), err == nil && port > 0
}

// List is one peer's view of its pool. A dead member stays in it for about 30 s.
type List struct {
	From    netip.AddrPort
	Members []Member
	// Key is the key that the peer speaks with, or nil for plain text.
	Key *keyring.Key

	serfState []byte
}

// Named returns the entry called name. As in Consul's catalog, letter case does
// not count, but an exact match comes first.
func (l List) Named(name string) (Member, bool) {
	i := slices.IndexFunc(l.Members, func(m Member) bool { return m.Name == name })
	if i < 0 {
		i = slices.IndexFunc(l.Members, func(m Member) bool { return strings.EqualFold(m.Name, name) })
	}
	if i < 0 {
		return Member{}, false
	}
	return l.Members[i], true
}

// Datacenter returns that of the pool, or nothing if no member says.
func (l List) Datacenter() string {
	for _, m := range l.Members {
		if dc := m.Tag("dc"); dc != "" && m.Running() {
			return dc
		}
	}
	return ""
}

// RunsAt reports whether a member at addr is taken for running.
func (l List) RunsAt(addr netip.AddrPort) bool {
	return slices.ContainsFunc(l.Members, func(m Member) bool { return m.Addr == addr && m.Running() })
}

// Servers returns the servers that are taken for running.
func (l List) Servers() (servers []Member) {
	for _, m := range l.Members {
		if m.Running() && m.IsServer() {
			servers = append(servers, m)
		}
	}
	return servers
}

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
	case !c.takes(reply):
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

// decodeList takes a list only if it is whole.
func decodeList(body []byte) (List, error) {
	const versionCount = 6
	header, rest, err := readFields(body[1:])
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
		f, rest, err = readFields(rest)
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
