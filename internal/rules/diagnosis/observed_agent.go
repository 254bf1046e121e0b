package diagnosis

import (
	"cmp"
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// ObservedAgent is what one address said.
type ObservedAgent struct {
	// Member is its own entry if it answers, and else what others say of it.
	Member
	// Settings are known of the local agent, and of all in deployment files.
	Settings *agent.Local
	// Copies is how often the files run it, if more than once. Maybe means that a script may not start it at all.
	Copies int
	Maybe  bool

	Reach Reach
	// Key is how its encryption differs, beside OtherKey.
	Key gossip.KeyMatch
	// Servers are those in its member list that have not left.
	Servers []Member
	// Namesake is its entry for the local agent's name, if that has another address.
	Namesake *Member
	// LiveMembers counts clients too.
	LiveMembers int
	Route       Route
	WrongPorts  []WrongPort
	// DeafToUDP is set if it answered over TCP, and to none of several UDP pings.
	DeafToUDP bool
	// Raft is nil if the status calls failed, and NoRaft then says why.
	Raft   *consulapi.ServerStatus
	NoRaft error
	// Earlier is Raft of a moment before. NoRead says why a consistent read through it failed.
	Earlier *consulapi.ServerStatus
	NoRead  error
	// KV are up to two readings of its own copy of the store, all made after Raft. NoKV says why one failed.
	KV   []consulapi.KVPrint
	NoKV error
	// TLS has no chain if there was no handshake.
	TLS consulapi.Handshake
	// NeedsTLS means that it hangs up on the local agent's plain text, and HasNoTLS on its TLS.
	NeedsTLS, HasNoTLS bool
}

// hasKnownSettings is true if its settings are known, from itself or from a peer.
func (a ObservedAgent) hasKnownSettings() bool {
	return a.Reach == Answers || a.Reach == Planned || a.Reach == NotAsked
}

// Source returns the flag or file that has one of its settings, if that is known.
func (a ObservedAgent) Source(key string) string {
	if a.Settings == nil {
		return ""
	}
	c := a.Settings.Config
	return map[string]string{
		"datacenter": c.Datacenter.Source, "encrypt": cmp.Or(a.Settings.Key.Source, a.Settings.Key.Configured.Source),
		"bootstrap": cmp.Or(c.BootstrapExpect.Source, c.Bootstrap.Source), "server": c.Server.Source,
	}[key]
}

func (a ObservedAgent) isDown() bool {
	return a.Raft == nil && (a.Reach == Stopped || a.Reach == Unreachable)
}

// hasData is true for a server that has been part of a cluster.
func (a ObservedAgent) hasData() bool { return a.Raft != nil && len(a.Raft.Peers) > 0 }

func (a ObservedAgent) expects() int { return a.Expect }

func (a ObservedAgent) isEmpty() bool { return a.Raft != nil && !a.hasData() }

func (a ObservedAgent) leader() netip.AddrPort {
	if a.Raft == nil {
		return netip.AddrPort{}
	}
	return a.Raft.Leader
}

func (a ObservedAgent) knows(other ObservedAgent) bool {
	for _, m := range a.Servers {
		if m.Alive && m.Addr == other.Addr {
			return true
		}
	}
	return false
}

func byName(a, b ObservedAgent) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), a.Addr.Compare(b.Addr))
}

// newestFirst orders logs as raft does.
func newestFirst(a, b ObservedAgent) int {
	return cmp.Or(cmp.Compare(b.Raft.LastTerm, a.Raft.LastTerm), cmp.Compare(b.Raft.LastIndex, a.Raft.LastIndex))
}
