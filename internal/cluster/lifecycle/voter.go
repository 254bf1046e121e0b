package lifecycle

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/gossip"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// maxLag is autopilot's default for max_trailing_logs.
const maxLag = 250

// voterFacts are what --voter judges. The zero value is a client.
type voterFacts struct {
	server bool
	// replica is set for a server that is never meant to vote.
	replica     bool
	id, address string
	raft        []consulapi.RaftServer
	// outOfDate is set if raft is this server's own copy, and the leader has a newer one.
	outOfDate          bool
	index, leaderIndex uint64
	// version and leaderVersion are Consul's. They are asked for only to explain a missing vote.
	version, leaderVersion string
}

// judge passes a client, and a server that votes and has caught up.
func (f voterFacts) judge() readiness {
	if !f.server {
		return readiness{}
	}
	if f.outOfDate {
		return lagging("has not caught up: its list of servers is not the leader's")
	}
	i := slices.IndexFunc(f.raft, func(entry consulapi.RaftServer) bool { return entry.ID == f.id })
	if i < 0 {
		return notVoting("does not vote yet: raft does not list its ID")
	}

	entry := f.raft[i]
	awaitsPromotion := !entry.Voter && !f.replica
	versionsDiffer := f.leaderVersion != "" && f.version != f.leaderVersion
	switch {
	case entry.Address != f.address:
		return notVoting(fmt.Sprintf("does not vote at %q yet: raft lists it at %q", f.address, entry.Address))
	case awaitsPromotion && versionsDiffer:
		return notVoting(fmt.Sprintf("does not vote yet: it runs %.20q and the leader %.20q, and %s",
			f.version, f.leaderVersion, diagnosis.Migration))
	case awaitsPromotion:
		return notVoting("does not vote yet: autopilot has not promoted it")
	case f.leaderIndex == 0:
		return lagging("may not have caught up: a new leader has not yet reported its index")
	case f.index == 0 || f.index+maxLag < f.leaderIndex:
		return lagging(fmt.Sprintf("has not caught up: it is at index %d of %d", f.index, f.leaderIndex))
	}
	return readiness{server: true, votes: entry.Voter}
}

func lagging(cause string) readiness {
	const fix = "That is usual for half a minute after a start. If it lasts, run `consul-init doctor` beside the agent."
	return readiness{server: true, why: exit.Errorf(exit.Unavailable, fix, "the server %s", cause)}
}

func notVoting(cause string) readiness {
	result := lagging(cause)
	result.noGrace = true
	return result
}

// withMemberList adds what only gossip tells: the versions, and whether the server called name is a replica.
func (f voterFacts) withMemberList(list gossip.List, name, leader string) voterFacts {
	for _, m := range list.Servers() {
		server := diagnosis.Listed(m)
		switch {
		case m.Name == name:
			f.replica = server.Replica
			f.version = server.Version
		case server.RaftAddr.String() == leader:
			f.leaderVersion = server.Version
		}
	}
	return f
}
