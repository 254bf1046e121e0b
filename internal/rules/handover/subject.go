package handover

import (
	"net/netip"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
)

// Subject is the agent that wants its name back.
type Subject struct {
	// Addr is its address in gossip, and RaftAddr that in raft.
	Addr, RaftAddr netip.AddrPort
	Server         bool
	// KeepsID means that it has the ID of its former self, and so its vote.
	KeepsID bool
	// NonVoters are the servers that had no vote when it last ran.
	NonVoters []netip.AddrPort
	// ACLs hide sessions from a caller without a token, and do not say so.
	ACLs bool
	// Runs means that Consul has started, and that the follow-up acts for it.
	Runs bool
}

// SubjectOf describes an agent that has yet to start. formerID is the ID of its former self.
func SubjectOf(s agent.Start, formerID string) Subject {
	subject := Subject{
		Addr:     s.Network.Member(),
		RaftAddr: s.RaftAddr(),
		Server:   s.Config.Server.V,
		KeepsID:  formerID == s.Identity.ID,
		ACLs:     s.Config.ACLsEnabled(),
	}
	for _, server := range s.Disk.V.Raft {
		if !server.Voter {
			subject.NonVoters = append(subject.NonVoters, consulapi.ParseAddress(server.Address))
		}
	}
	return subject
}
