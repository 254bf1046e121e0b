package diagnosis

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// recoverNewest recovers on the newest log alone. Consul refuses peers.json on an
// empty server, and the leader adds all the others by itself.
func (v view) recoverNewest(cause string, first []Step) []Conclusion {
	holders, survivor := slices.SortedFunc(slices.Values(v.sides[0]), byName), v.sides[0][0]
	f := finding.Fail(finding.RaftStalePeers, "No election can succeed until raft is given a new list of servers, in peers.json.", "%s", cause).About(subject(holders))
	if id, err := uuid.Parse(survivor.ID); err != nil || id.String() != survivor.ID {
		f.Hint = "A server's node ID is not a UUID, so no peers.json can be given. Follow Consul's guide to outage recovery."
		return conclude(f)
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
	conclusions := conclude(f, loss,
		v.copyLogs(holders...),
		first,
		v.beside(survivor, "write the recovery file.", func(sh shell) string {
			return finding.ShellWords("echo", string(peers)) + " > " + sh.path("raft/peers.json")
		}),
		v.beside(survivor, restart),
		// Where the catalog cannot be read, any of them may have the name of a lost server.
		v.freeNames(where(v.servers, func(a ObservedAgent) bool { return a.isEmpty() && (len(v.Catalog) == 0 || v.nameIsHeld(a)) })),
		v.beside(survivor, "repeat this until it exits with 0, or gives other advice.", consulInit("doctor", "--strict")))
	conclusions[0].recovery = &Recovery{string(peers), survivor.label(), loss[0].Text, v.self.hasData() && !v.isSelf(survivor)}
	return conclusions
}
