package diagnosis

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// recoverNewest advises a peers.json for the server with the newest log alone.
// Consul refuses that file on an empty server, and the leader adds all the others by itself.
func (v view) recoverNewest(cause string, firstSteps []Step) []Conclusion {
	withData := sortedByName(v.sides[0])
	survivor := v.sides[0][0]
	f := finding.Fail(finding.RaftStalePeers,
		"No election can succeed until raft is given a new list of servers, in peers.json.", "%s", cause)
	f = f.About(subject(withData))

	id, err := uuid.Parse(survivor.ID)
	if err != nil || id.String() != survivor.ID {
		f.Hint = "A server's node ID is not a UUID, so no peers.json can be given. " +
			"Follow Consul's guide to outage recovery."
		return conclude(f)
	}

	peers := peersJSON(survivor)
	writePeers := func(sh shell) string {
		return finding.ShellWords("echo", peers) + " > " + sh.path("raft/peers.json")
	}
	// Where the catalog cannot be read, any empty server may have the name of a lost one.
	mayHaveHeldName := where(v.servers, ObservedAgent.isEmpty)
	if len(v.Catalog) > 0 {
		mayHaveHeldName = where(mayHaveHeldName, v.nameIsHeld)
	}

	loss := warnOfRecovery(survivor)
	conclusions := conclude(f,
		loss,
		v.copyLogs(withData...),
		firstSteps,
		v.beside(survivor, "write the recovery file.", writePeers),
		v.beside(survivor, restart),
		v.freeNames(mayHaveHeldName),
		v.beside(survivor, "repeat this until it exits with 0, or gives other advice.",
			consulInit("doctor", "--strict")))
	conclusions[0].recovery = &Recovery{
		PeersJSON:  peers,
		Server:     survivor.label(),
		Loss:       loss[0].Text,
		HarmsLocal: v.self.hasData() && !v.isSelf(survivor),
	}
	return conclusions
}

// peersJSON returns a raft configuration in which the survivor is the only voter.
func peersJSON(survivor ObservedAgent) string {
	type peer struct {
		ID       string `json:"id"`
		Address  string `json:"address"`
		NonVoter bool   `json:"non_voter"`
	}
	peers, _ := json.Marshal([]peer{{ID: survivor.ID, Address: survivor.RaftAddr.String()}}) // strings always encode
	return string(peers)
}

func warnOfRecovery(survivor ObservedAgent) []Step {
	behind := "has heard from no leader since it started, so it lacks all that was written since it last ran"
	if survivor.Raft.HadLeader {
		behind = fmt.Sprintf("last heard from a leader %v ago, and lacks all that was written since",
			survivor.Raft.SinceLeader.Round(time.Second))
	}
	return warnOfLoss("Recovery loses any write that only the missing servers had: %s %s. "+
		"Make sure that none of them can come back afterwards.",
		survivor.name(), behind)
}
