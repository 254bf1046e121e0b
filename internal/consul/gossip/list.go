package gossip

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/keyring"
)

// List is one peer's view of its pool. A dead member stays in it for about 30 s.
type List struct {
	From    netip.AddrPort
	Members []Member
	// Key is the key that the peer speaks with, or nil for plain text.
	Key *keyring.Key

	// serfState is what serf adds to the list: a type byte, and a map with its clocks and recent events.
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

// Datacenter returns the pool's datacenter, or "" if no running member names one.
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

// SharesMemberWith reports whether both lists have a member of one name and one ID.
func (l List) SharesMemberWith(other List) bool {
	return slices.ContainsFunc(l.Members, func(m Member) bool {
		same, listed := other.Named(m.Name)
		return listed && same.ID() == m.ID()
	})
}

// Servers returns the servers that are taken for running.
func (l List) Servers() []Member {
	var servers []Member
	for _, m := range l.Members {
		if m.Running() && m.IsServer() {
			servers = append(servers, m)
		}
	}
	return servers
}

// ServerAt returns the running server with the given raft address.
func (l List) ServerAt(raftAddr string) (Member, bool) {
	for _, server := range l.Servers() {
		addr, _ := server.Port("port")
		if addr.String() == raftAddr {
			return server, true
		}
	}
	return Member{}, false
}

// EnforcesACLs reads the tag by which a server says so. It is 0 without ACLs, and else tells their mode.
func (l List) EnforcesACLs() bool {
	return slices.ContainsFunc(l.Servers(), func(server Member) bool {
		mode := server.Tag("acls")
		return mode != "" && mode != "0"
	})
}
