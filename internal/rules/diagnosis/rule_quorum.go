package diagnosis

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// surelyLeaderless needs an answer from every server that runs. No recovery is advised without it.
func (v view) surelyLeaderless() bool {
	return !v.leader.IsValid() && len(v.unknown()) == 0 && v.Unasked == 0
}

// lostQuorum is for a cluster that once had a leader, and has too few of its voters left.
func lostQuorum(v view) []Conclusion {
	if !v.surelyLeaderless() || len(v.sides) == 0 {
		return nil
	}
	holders, voters := v.sides[0], v.voters()
	// Consul finds a voter that has moved by its ID.
	gone := where(voters, func(addr netip.AddrPort) bool {
		return !slices.ContainsFunc(holders, func(a ObservedAgent) bool { return a.RaftAddr == addr || a.ID != "" && a.ID == v.idAt(addr) })
	})
	slices.SortFunc(gone, netip.AddrPort.Compare)
	// Without the IDs, a server that raft does not list may have moved, or have been removed.
	unlisted := where(holders, func(a ObservedAgent) bool { return v.Votes == nil && !slices.Contains(v.peers(), a.RaftAddr) })
	present := len(voters) - len(gone)
	lacking := quorum(len(voters)) - present
	if lacking > 0 && lacking <= len(unlisted) && !v.isSelf(holders[0]) {
		return found(finding.Fail(finding.NoLeader, "Only the log of "+holders[0].name()+" tells whether "+names(unlisted)+" used to be there.",
			"there is no leader, and raft waits for votes from %s", addresses(gone)), v.beside(holders[0], askThere))
	}
	if lacking -= len(unlisted); lacking <= 0 {
		return nil
	}
	missing := each(gone, func(addr netip.AddrPort) ObservedAgent { agent, _ := v.at(addr); return agent })
	stopped := where(missing, func(a ObservedAgent) bool { return !a.isEmpty() })
	// An empty server would vote for any log, so those with data come first.
	withData := v.bringBack(stopped)
	if empty := where(v.servers, ObservedAgent.isEmpty); len(empty) >= lacking {
		if len(missing)-len(stopped) >= lacking {
			withData = append(withData, askAgain(60)...) // at the old addresses they usually elect the one with the data
		}
		return v.recoverNewest(fmt.Sprintf("raft waits for votes from %s, where its servers no longer are; %s %s the data (last index %d), and %s %s none",
			addresses(gone), names(slices.SortedFunc(slices.Values(holders), byName)), agree(len(holders), "holds", "hold"), holders[0].Raft.LastIndex, names(empty), agree(len(empty), "has", "have")), withData)
	}
	return found(
		finding.Fail(finding.TooFewServers, "Start them with their data. Only if that is lost for good, start empty servers in their place, and run doctor again for the recovery.",
			"an election needs %d of the %d voters, and only %d can be reached: nothing answers for %s", quorum(len(voters)), len(voters), present, labels(stopped)).About(subject(stopped)),
		withData, v.on(stopped, "start the agent empty, if its data is lost for good."))
}

func (v view) idAt(raftAddr netip.AddrPort) string {
	for _, server := range v.Votes {
		if server.Address == raftAddr.String() {
			return server.ID
		}
	}
	return ""
}

// recoverNewest recovers on the newest log alone. Consul refuses peers.json on an
// empty server, and the leader adds all the others by itself.
func (v view) recoverNewest(cause string, first []Step) []Conclusion {
	holders, survivor := slices.SortedFunc(slices.Values(v.sides[0]), byName), v.sides[0][0]
	f := finding.Fail(finding.RaftStalePeers, "No election can succeed until raft is given a new list of servers, in peers.json.", "%s", cause).About(subject(holders))
	if id, err := uuid.Parse(survivor.ID); err != nil || id.String() != survivor.ID {
		f.Hint = "A server's node ID is not a UUID, so no peers.json can be given. Follow Consul's guide to outage recovery."
		return found(f)
	}
	type peer struct {
		ID       string `json:"id"`
		Address  string `json:"address"`
		NonVoter bool   `json:"non_voter"`
	}
	peers, _ := json.Marshal([]peer{{ID: survivor.ID, Address: survivor.RaftAddr.String()}}) // strings always encode
	behind := "has heard from no leader since it started, so it lacks all that was written since it last ran"
	if survivor.Raft.HadLeader {
		behind = fmt.Sprintf("last heard from a leader %v ago, and lacks all that was written since", survivor.Raft.SinceLeader.Round(time.Second))
	}
	loss := warnOfLoss("Recovery loses any write that only the missing servers had: %s %s. Make sure that none of them can come back afterwards.", survivor.name(), behind)
	verdicts := found(f, loss,
		v.copyLogs(holders...),
		first,
		v.beside(survivor, "write the recovery file.", func(sh shell) string {
			return finding.ShellWords("echo", string(peers)) + " > " + sh.path("raft/peers.json")
		}),
		v.beside(survivor, restart),
		// Where the catalog cannot be read, any of them may have the name of a lost server.
		v.freeNames(where(v.servers, func(a ObservedAgent) bool { return a.isEmpty() && (len(v.Catalog) == 0 || v.nameIsHeld(a)) })),
		v.beside(survivor, "repeat this until it exits with 0, or gives other advice.", consulInit("doctor", "--strict")))
	verdicts[0].recovery = &Recovery{string(peers), survivor.label(), loss[0].Text, v.self.hasData() && !v.isSelf(survivor)}
	return verdicts
}
