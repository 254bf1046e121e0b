package diagnosis

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

// ObservedAgent is what one address said.
type ObservedAgent struct {
	// Member is how the agent lists itself if it answers, and else how others list it.
	Member
	// Settings is nil except for the local agent, and for the agents of deployment files.
	Settings *agent.Local
	// Copies is how often the files run it, if more than once. MayNotStart means that a script may not start it at all.
	Copies      int
	MayNotStart bool

	Reach Reach
	// Key says how its gossip encryption differs from the local agent's. It is zero if it does not.
	Key gossip.KeyMatch
	// Servers are those in its member list that have not left.
	Servers []Member
	// Namesake is the member that it lists under the local agent's name, if that member has another address.
	Namesake *Member
	// LiveMembers counts clients too.
	LiveMembers int
	Route       Route
	WrongPorts  []WrongPort
	// UDPBlocked is set if it answered over TCP, and to none of several UDP pings.
	UDPBlocked bool
	// Raft is nil if the status calls failed, and RaftErr then says why.
	Raft    *consulapi.ServerStatus
	RaftErr error
	// Voters are those of a waiting server's log. Its Raft is then what it reports of that log.
	Voters []election.Voter
	// Earlier is the same status, read a moment before Raft. ReadErr says why a consistent read through it failed.
	Earlier *consulapi.ServerStatus
	ReadErr error
	// KV are up to two readings of its own copy of the store, all made after Raft. KVErr says why one failed.
	KV    []consulapi.KVPrint
	KVErr error
	// TLS has no chain if there was no handshake.
	TLS consulapi.Handshake
	// NeedsTLS means that it hangs up on the local agent's plain text, and HasNoTLS on its TLS.
	NeedsTLS, HasNoTLS bool
}

// hasKnownSettings is true if the fields of Member can be trusted, from the agent itself or from a peer.
func (a ObservedAgent) hasKnownSettings() bool {
	return a.Reach == Answers || a.Reach == Planned || a.Reach == NotAsked
}

// Source returns the flag or file that has one of its settings, if that is known.
func (a ObservedAgent) Source(key string) string {
	if a.Settings == nil {
		return ""
	}

	config := a.Settings.Config
	switch key {
	case "datacenter":
		return config.Datacenter.Source
	case "encrypt":
		return cmp.Or(a.Settings.Key.Source, a.Settings.Key.Configured.Source)
	case "bootstrap":
		return cmp.Or(config.BootstrapExpect.Source, config.Bootstrap.Source)
	case "server":
		return config.Server.Source
	}
	return ""
}

// isDown is true if nothing answers on either its gossip port or its RPC port.
func (a ObservedAgent) isDown() bool {
	if a.Raft != nil {
		return false
	}
	return a.Reach == Stopped || a.Reach == Unreachable
}

func (a ObservedAgent) isServer() bool { return a.Server }

// mayBeServer is false only for an agent that is known to be a client.
func (a ObservedAgent) mayBeServer() bool { return a.Server || a.Name == "" }

func (a ObservedAgent) is(other ObservedAgent) bool { return a.Addr == other.Addr }

func (a ObservedAgent) waits() bool { return a.Reach == Waiting }

func (a ObservedAgent) isUnreachable() bool { return a.Reach == Unreachable }

func (a ObservedAgent) electsItself() bool { return a.Bootstrap }

func (a ObservedAgent) hasRaftStatus() bool { return a.Raft != nil }

// hasData is true for a server that has been part of a cluster.
func (a ObservedAgent) hasData() bool { return a.Raft != nil && len(a.Raft.Peers) > 0 }

// hasOnlyBootstrapped is true for a server whose log holds nothing but the first list of voters.
// It has called the first election, and the other servers stay empty until that is won.
func (a ObservedAgent) hasOnlyBootstrapped() bool { return a.hasData() && a.Raft.LastIndex == 1 }

func (a ObservedAgent) expects() int { return a.Expect }

// isEmpty is true for a server that is known to have no raft data.
func (a ObservedAgent) isEmpty() bool { return a.Raft != nil && !a.hasData() }

func (a ObservedAgent) leader() netip.AddrPort {
	if a.Raft == nil {
		return netip.AddrPort{}
	}
	return a.Raft.Leader
}

// knows is true if other is alive in a's member list.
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

func sortedByName(agents []ObservedAgent) []ObservedAgent {
	return slices.SortedFunc(slices.Values(agents), byName)
}

// newestFirst orders logs as raft does: by the term of the last entry, and then by its index.
func newestFirst(a, b ObservedAgent) int {
	return cmp.Or(cmp.Compare(b.Raft.LastTerm, a.Raft.LastTerm), cmp.Compare(b.Raft.LastIndex, a.Raft.LastIndex))
}
