package gossip

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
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

// Member is one entry of a member list. Its name and tags come from a peer, and may hold any text.
type Member struct {
	Name        string
	Addr        netip.AddrPort
	State       State
	Incarnation uint32

	// These are kept as they came, so that the entry can be passed on unchanged.
	rawAddr, meta, versions []byte
}

// A member's meta is this byte, and then serf's tags as a MessagePack map.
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
	tags := msgpack.FromBytes(m.meta[1:])
	for key := range tags.Map() {
		value := tags.Bytes()
		if string(key) == name {
			return string(value)
		}
	}
	return ""
}

// ID returns the member's node ID in lower case.
func (m Member) ID() string { return strings.ToLower(m.Tag("id")) }

// IsServer reports whether the member is a Consul server.
func (m Member) IsServer() bool { return m.Tag("role") == "consul" }

// HasRole is true of every agent's own entry, and false of one that a Handover has revived.
func (m Member) HasRole() bool { return m.Tag("role") != "" }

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
