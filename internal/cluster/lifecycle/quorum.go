package lifecycle

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/exit"
)

// maxSilence is twice the longest pause between a leader's heartbeats, at Consul's default timing.
const maxSilence = 2 * time.Second

const acceptOutage = "Add servers until there are three, or stop it without asking and accept the outage."

// quorumFacts are a server's raft configuration, and what those in it have replied so far.
type quorumFacts struct {
	self    netip.AddrPort
	raft    []consulapi.RaftServer
	replies map[netip.AddrPort]statusReply
}

// statusReply is one server's view of raft. The zero value stands for a server that has yet to reply.
type statusReply struct {
	from netip.AddrPort
	consulapi.ServerStatus
	err error
}

// judge is nil if the other voters are a quorum.
func (f quorumFacts) judge() *exit.Error {
	leader := f.leader()
	voters := f.countVoters()
	quorum := voters/2 + 1
	fit, objections := f.countFitOthers(leader)

	switch {
	case len(f.raft) == 0:
		return exit.Errorf(exit.Unavailable, askDoctor, "it cannot be told whether the server may stop: it is in no raft cluster yet")
	case fit < quorum && len(objections) == 0:
		return exit.Errorf(exit.Unavailable, acceptOutage,
			"the server cannot stop without an outage: the quorum is %d of %d, itself included", quorum, voters)
	case fit < quorum:
		return exit.Errorf(exit.Unavailable,
			"Bring the other servers back first. `consul-init wait --can-stop` waits for that, "+
				"and `consul-init doctor` says what is wrong.",
			"the server cannot stop now: that would leave %d of the %d voters that a quorum needs; %s",
			fit, quorum, strings.Join(objections, "; "))
	case !slices.Equal(f.sortedPeers(), leader.Peers):
		return exit.Errorf(exit.Unavailable, askDoctor,
			"it cannot be told whether the server may stop: its list of servers is not the leader's")
	}
	return nil
}

// isMeantToBeAlone is true of a cluster of one. A server that expects others may only have lost them for a moment.
func (f quorumFacts) isMeantToBeAlone(config *agentconfig.Config) bool {
	expectsNoOther := config.Bootstrap.V || config.BootstrapExpect.V == 1
	return expectsNoOther && len(f.raft) == 1 && consulapi.ParseAddress(f.raft[0].Address) == f.self
}

// leader is the server that names itself as leader. Of several, it is the one with the newest term.
func (f quorumFacts) leader() statusReply {
	var leader statusReply
	for _, reply := range f.replies {
		if reply.err == nil && reply.Leader == reply.from && reply.LastTerm >= leader.LastTerm {
			leader = reply
		}
	}
	return leader
}

func (f quorumFacts) countVoters() int {
	voters := 0
	for _, server := range f.raft {
		if server.Voter {
			voters++
		}
	}
	return voters
}

// countFitOthers returns how many other servers count towards a quorum, and why each of the rest does not.
func (f quorumFacts) countFitOthers(leader statusReply) (int, []string) {
	fit := 0
	var objections []string
	for _, server := range f.raft {
		addr := consulapi.ParseAddress(server.Address)
		if addr == f.self {
			continue
		}
		why := "does not vote yet"
		if server.Voter {
			why = f.replies[addr].whyUnfit(leader)
		}
		if why == "" {
			fit++
		} else {
			objections = append(objections, fmt.Sprintf("%v %s", addr, why))
		}
	}
	return fit, objections
}

func (f quorumFacts) sortedPeers() []netip.AddrPort {
	var peers []netip.AddrPort
	for _, server := range f.raft {
		peers = append(peers, consulapi.ParseAddress(server.Address))
	}
	slices.SortFunc(peers, netip.AddrPort.Compare)
	return peers
}

// whyUnfit says why a voter cannot be counted on, or returns "".
func (r statusReply) whyUnfit(leader statusReply) string {
	switch {
	case !r.from.IsValid():
		return "does not answer"
	case r.err != nil:
		return fmt.Sprintf("does not answer (%v)", r.err)
	case !leader.from.IsValid():
		return "has no leader that answers"
	case r.from == leader.from:
		return ""
	case r.Leader != leader.from || r.SinceLeader > maxSilence:
		return "does not hear from the leader"
	case r.LastTerm != leader.LastTerm || r.LastIndex+maxLag < leader.LastIndex:
		return fmt.Sprintf("has not caught up: it is at index %d of %d", r.LastIndex, leader.LastIndex)
	}
	return ""
}
