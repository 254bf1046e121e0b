package handover

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/gossip"
)

// Server is what one running server says of raft.
type Server struct {
	Member gossip.Member
	// Addr is its own address in raft, and Leader the one that it names.
	Addr, Leader netip.AddrPort
	// Peers is its raft configuration, non-voters included. It is empty without raft state.
	Peers []netip.AddrPort
	// HadLeader means that it has had a leader since it started, and so knows the sessions.
	HadLeader bool
	// SeesNoSession means that it was asked for the former agent's sessions, and gave none.
	SeesNoSession bool

	// ByEvent means that all this comes from its gossip, where it may have missed the news of a leader.
	ByEvent bool
	// EventTime is the time of that news, by serf's clock.
	EventTime uint64
	// Expect is its bootstrap_expect, which makes up for servers that its gossip has forgotten.
	Expect int
}

// Poll is the answers of the servers that run.
type Poll struct {
	Servers []Server
	// NonVoters are the raft addresses of servers that are known not to vote, such as read replicas.
	NonVoters []netip.AddrPort
}

// Leader returns a server that names itself, since followers go on naming a dead leader.
// A quorum must be behind it, since a leader goes on leading dead followers.
func (p Poll) Leader() (gossip.Member, bool) {
	for _, claim := range p.Servers {
		if claim.Leader != claim.Addr {
			continue
		}
		behind := p.countVoters(func(s Server) bool { return s.follows(claim) })
		if 2*behind > p.votersKnownTo(claim) {
			return claim.Member, true
		}
	}
	return gossip.Member{}, false
}

func (s Server) follows(leader Server) bool {
	if s.Leader == leader.Addr {
		return true
	}
	missedTheNews := !s.Leader.IsValid() || s.EventTime < leader.EventTime
	return s.ByEvent && missedTheNews
}

func (s Server) hasState() bool { return len(s.Peers) > 0 }

// canElect reports whether those that answered are a quorum.
func (p Poll) canElect() bool {
	voters := 0
	for _, s := range p.Servers {
		voters = max(voters, p.votersKnownTo(s))
	}
	return 2*p.countVoters(Server.hasState) > voters
}

func (p Poll) votersKnownTo(s Server) int {
	voters := 0
	for _, peer := range s.Peers {
		if p.votes(peer) {
			voters++
		}
	}
	return max(voters, s.Expect)
}

func (p Poll) countVoters(matches func(Server) bool) int {
	count := 0
	for _, s := range p.Servers {
		if p.votes(s.Addr) && matches(s) {
			count++
		}
	}
	return count
}

func (p Poll) votes(addr netip.AddrPort) bool { return !slices.Contains(p.NonVoters, addr) }

// needs reports whether no leader can come without the subject.
func (p Poll) needs(subject Subject, former gossip.Member) bool {
	switch {
	case !subject.Server || former.IsReplica() || p.canElect():
		return false
	case subject.KeepsID:
		return true
	case subject.Addr == former.Addr:
		// Raft asks for votes by address, so even an empty server has the vote of the one whose address it has.
		return true
	}
	isAtVotersAddress := slices.ContainsFunc(p.Servers, func(s Server) bool {
		return slices.Contains(s.Peers, subject.RaftAddr)
	})
	// Any other new server has no vote, so it counts only where nobody has one.
	return isAtVotersAddress || p.countVoters(Server.hasState) == 0
}

// mayKnowSession reports whether a server that has outlived the former agent knows of a
// session of it, or cannot say. Such a server may yet lead, see that agent fail, and free its locks.
func (p Poll) mayKnowSession(subject Subject) bool {
	return slices.ContainsFunc(p.Servers, func(s Server) bool {
		switch {
		case s.ByEvent:
			return true
		case !s.HadLeader:
			return false
		}
		return subject.ACLs || !s.SeesNoSession
	})
}
