package doctor

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/finding"
)

// lostQuorum is for a cluster that once had a leader, and has too few of its
// voters left. It needs an answer from every server that runs.
func lostQuorum(v view) []verdict {
	if v.leader.IsValid() || len(v.sides) == 0 || len(v.unknown()) > 0 || v.Unasked > 0 {
		return nil
	}
	holders, voters := slices.SortedFunc(slices.Values(v.sides[0]), byName), v.voters()
	// Consul finds a voter that has moved by its ID.
	present := where(holders, func(a Agent) bool { return v.votes(a.RaftAddr) || !slices.Contains(v.peers(), a.RaftAddr) })
	lacking := quorum(len(voters)) - len(present)
	if lacking <= 0 {
		return nil
	}
	gone := where(voters, func(addr netip.AddrPort) bool {
		return !slices.ContainsFunc(holders, func(a Agent) bool { return a.RaftAddr == addr || a.ID != "" && a.ID == v.idAt(addr) })
	})
	slices.SortFunc(gone, netip.AddrPort.Compare)
	if empty := where(v.servers, Agent.isEmpty); len(empty) >= lacking {
		return stalePeers(v, holders, empty, gone)
	}
	stopped := each(gone, func(addr netip.AddrPort) Agent { agent, _ := v.at(addr); return agent })
	return found(
		finding.Fail(finding.TooFewServers, "Start them with their data. Only if that is lost for good, start empty servers in their place, and run doctor again for the recovery.",
			"an election needs %d of the %d voters, and only %d can be reached: nothing answers for %s", quorum(len(voters)), len(voters), len(present), labels(stopped)).About(subject(stopped)),
		on(stopped, "start the agent, with the data directory that it had. If it runs, mend the network to it."))
}

func (v view) idAt(raftAddr netip.AddrPort) string {
	for _, server := range v.Votes {
		if server.Address == raftAddr.String() {
			return server.ID
		}
	}
	return ""
}

func stalePeers(v view, holders, empty []Agent, gone []netip.AddrPort) []verdict {
	f := finding.Fail(finding.RaftStalePeers, "No election can succeed until raft is given a new list of servers, in peers.json.",
		"raft waits for votes from %s, where its servers no longer are; %s %s the data (last index %d), and %s %s none",
		addresses(gone), names(holders), agree(len(holders), "holds", "hold"), v.sides[0][0].Raft.LastIndex, names(empty), agree(len(empty), "has", "have")).About(subject(holders))
	if moved := where(holders, func(a Agent) bool { return !slices.Contains(v.peers(), a.RaftAddr) }); len(moved) > 0 && v.Votes == nil {
		f.Message += "; " + names(moved) + " used to be among those addresses"
	}
	peers, ok := recoveryFile(holders)
	if !ok {
		f.Hint = "A server's node ID is not a UUID, so no peers.json can be given. Follow Consul's guide to outage recovery."
		return found(f)
	}
	again := restart
	if len(holders) > 1 {
		again = "stop all of these agents, and then start them."
	}
	fix := []Step{
		{LosesData: true, Text: "Recovery loses any write that only the missing servers had. If one of them still has its data directory, start it instead. " +
			"If not, make sure that none of them can come back."},
		on(holders, "keep a copy of the raft data.", finding.ShellWords("cp", "-Rp", v.Local.path("raft"), v.backup("raft"))),
		on(holders, "write the recovery file.", finding.ShellWords("echo", peers)+" > "+finding.ShellWords(v.Local.path("raft", "peers.json"))),
		on(holders, again+" The empty servers then get the data, and their votes within half a minute."),
	}
	if len(where(empty, func(a Agent) bool { return slices.Contains(gone, a.RaftAddr) })) == len(gone) {
		fix[0].Text = "Wait a minute and run doctor again: empty servers at the old addresses usually elect the one with the data. " + fix[0].Text
	}
	if len(v.Catalog) == 0 {
		fix = append(fix, v.freeNames(empty, "if it has the name of a server that was lost, the catalog keeps that for the old node ID. "))
	} else if held := where(empty, v.nameIsHeld); len(held) > 0 {
		fix = append(fix, v.freeNames(held, "the catalog keeps its name for the old node ID. "))
	}
	return []verdict{{f, fix, peers}}
}

func (v view) nameIsHeld(a Agent) bool {
	id := v.Catalog[a.Name]
	return id != "" && a.ID != "" && !strings.EqualFold(id, a.ID)
}

// freeNames uses a leave, upon which the leader drops a name from the catalog.
func (v view) freeNames(servers []Agent, why string) Step {
	token := ""
	if v.Local.ACLs {
		token = ", with a management token in CONSUL_HTTP_TOKEN"
	}
	return on(servers, why+"Once there is a leader, make the agent leave and start it again, one at a time"+token+".", v.Local.consul("leave"))
}

// heldNames finds servers that lost their data, and came back before the leader
// had seen them fail.
func heldNames(v view) []verdict {
	held := where(v.servers, v.nameIsHeld)
	if len(held) == 0 {
		return nil
	}
	return found(finding.Warn(finding.NameHeld, "Until the name is free, such a server cannot register itself or its services.",
		"the catalog has %s under an old node ID", labels(held)).About(subject(held)), v.freeNames(held, "free the name. "))
}

// recoveryFile lists only the servers that hold data. Consul refuses the file on
// an empty one, and the leader adds those by itself.
func recoveryFile(holders []Agent) (string, bool) {
	type peer struct {
		ID       string `json:"id"`
		Address  string `json:"address"`
		NonVoter bool   `json:"non_voter"`
	}
	var peers []peer
	for _, a := range holders {
		if id, err := uuid.Parse(a.ID); err != nil || id.String() != a.ID {
			return "", false
		}
		peers = append(peers, peer{ID: a.ID, Address: a.RaftAddr.String()})
	}
	data, err := json.Marshal(peers)
	return string(data), err == nil
}

// neverFormed is for servers that still wait for their first election.
func neverFormed(v view) []verdict {
	if v.leader.IsValid() || len(v.sides) > 0 || len(v.servers) == 0 || len(v.unknown()) > 0 {
		return nil
	}
	if v.expect == 0 && !slices.ContainsFunc(v.servers, func(a Agent) bool { return a.Bootstrap }) {
		return found(finding.Fail(finding.NoLeader, "If they were meant to join a cluster that exists, correct their join entries instead.",
			"no server has data or bootstrap_expect, so none will call an election"),
			on(v.servers, fmt.Sprintf("set bootstrap_expect = %d.", len(v.servers))), on(v.servers, restart))
	}
	running := where(v.servers, func(a Agent) bool { return !a.Replica })
	missing := v.expect - len(running)
	if missing <= 0 {
		return nil
	}
	var clues, wanted []string
	for _, n := range v.Names {
		if len(n.Addrs) == 0 {
			clues, wanted = append(clues, fmt.Sprintf("%s does not resolve (%s)", n.Entry, n.Err)), append(wanted, n.Entry)
		}
	}
	for _, a := range where(v.Agents, Agent.isDown) {
		clues, wanted = append(clues, "nothing answers at "+a.label()), append(wanted, a.name())
	}
	step := Step{Text: fmt.Sprintf("Start %s, with the same settings as the others.", counted(missing, "more server"))}
	if len(clues) == 0 {
		clues = []string{v.resolved()}
	} else {
		step.Text += " The join entries look for " + list(wanted) + "."
	}
	return found(finding.Fail(finding.TooFewServers, "The first election waits until all of them have joined.",
		"%d servers are expected, and only %s %s: %s", v.expect, names(running), agree(len(running), "runs", "run"), list(clues)), step)
}

// noLeader is what remains when no cause was found.
func noLeader(v view) []verdict {
	if v.leader.IsValid() {
		return nil
	}
	hint := "An election takes a few seconds, so run doctor again. If this lasts, check that the servers reach each other's RPC port, and read their logs."
	if unknown := v.unknown(); len(unknown) > 0 {
		hint = "Look at " + names(unknown) + ", which could not be asked. Do not recover the cluster while they may hold data."
	}
	return found(finding.Fail(finding.NoLeader, hint, "no agent that answers knows a leader, and the cause is not known"))
}
