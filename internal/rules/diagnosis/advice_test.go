package diagnosis

import (
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/election"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// leftover has s0 with a long log and no leader, beside a cluster of three that works.
func leftover() *Cluster {
	return servers(4).elect(90, 0).with(leaderless, 0).elect(40, 1, 2, 3)
}

// diverged has the longest log on s0, and the newest on s1.
func diverged() *Cluster {
	c := servers(7).elect(40, 0, 1, 2, 3, 4).with(leaderless, 0, 1).with(silent(Stopped), 2, 3, 4).meet(0, 1, 5, 6)
	c.Agents[0].Raft.LastIndex = 50
	c.Agents[1].Raft.LastTerm = 2
	return c
}

func TestDoctorDoesNotChooseWhichDataToDrop(t *testing.T) {
	judgeClusters(t, []example{
		{
			name:    "a leftover server with a longer log",
			cluster: leftover(),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			steps:   "prepare; snapshot s1; copy s0; choose",
			says: []string{
				"--keep 10.0.0.0:8301  keeps s0 (no leader, last index 90)",
				"--keep 10.0.0.1:8301  keeps s1, s2 and s3 (led by s1, last index 40)",
			},
		},
		{
			name:    "the three are kept",
			cluster: leftover().keeping("s2"),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			steps:   "prepare; snapshot s1; copy s0; warning; configure s0; stop s0; empty s0; start s0; repeat s0; ask",
		},
		{
			name:    "the leftover is kept",
			cluster: leftover().keeping("10.0.0.0"),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			steps: "prepare; snapshot s1; copy s0; warning; configure s1 s2 s3; stop s1 s2 s3; empty s1 s2 s3; " +
				"start s1; start s2; start s3; ask",
		},
		{
			name:    "logs that have diverged",
			cluster: diverged(),
			status:  finding.StatusFail,
			code:    finding.RaftStalePeers,
			steps:   "prepare; copy s0; copy s1; copy s2 s3 s4; bring-back s2 s3 s4; ask-if-back; choose",
			says:    []string{"keeps s1 (term 2, last index 40)", "keeps s0 (term 0, last index 50)"},
		},
	})
}

func TestKeepMustNameOneSide(t *testing.T) {
	namesakes := leftover().with(func(a *ObservedAgent) { a.Name = "s1" }, 0)
	for want, c := range map[string]*Cluster{
		"is no server of any side": leftover().keeping("s9"),
		"fits several sides":       namesakes.keeping("s1"),
	} {
		r := Diagnose(*c, lenient)
		if r.KeepErr == nil || !strings.Contains(r.KeepErr.Error(), want) || slices.Contains(kindsOf(r), Empty) {
			t.Errorf("want %q, got %v and %s", want, r.KeepErr, outline(r))
		}
	}
}

func TestAStopIsGuarded(t *testing.T) {
	const canStop = "consul-init wait --can-stop"
	heldName := func(c *Cluster) { c.Catalog = map[string]consulapi.Node{"s1": {ID: "old"}} }
	for name, test := range map[string]struct {
		cluster *Cluster
		guard   string
	}{
		"a restart":     {healthy().with(expecting(5), 1), canStop},
		"a leave":       {healthy().and(heldName), "consul-init wait --voter --can-stop --timeout=1m && "},
		"no leader":     {servers(3).with(expecting(5), 1).meet(0, 1, 2), ""},
		"none to spare": {servers(2).with(expecting(2), 0).with(expecting(1), 1).elect(9, 0, 1), ""},
	} {
		r := Diagnose(*test.cluster, lenient)
		i := slices.IndexFunc(r.Fix, func(s Step) bool { return s.Kind.stopsAnAgent() })
		if i < 0 {
			t.Fatalf("%s: nothing is stopped: %s", name, outline(r))
		}
		commands := strings.Join(r.Fix[i].Commands, "\n")
		if !strings.Contains(commands, test.guard) || (commands == "") != (test.guard == "") {
			t.Errorf("%s: the commands are %q", name, commands)
		}
	}
}

func TestAFixSaysFirstWhatToHaveAtHand(t *testing.T) {
	c := leftover().and(func(c *Cluster) { c.Agents[0].Settings = settings(`acl { enabled = true }`) })
	first := Diagnose(*c, lenient).Fix[0]
	for _, variable := range []string{"CONSUL_HTTP_TOKEN", dataDirBlank, httpBlank} {
		if first.Kind != Prepare || !strings.Contains(first.Text, variable) {
			t.Errorf("%s is not in %+v", variable, first)
		}
	}
}

func TestALinkThatIsCutIsNamed(t *testing.T) {
	cutOff := func(a *ObservedAgent) {
		silent(Unreachable)(a)
		a.Alive = true
	}
	apart := func() *Cluster { return healthy().with(leaderless, 0, 1).meet(0).meet(1, 2).with(cutOff, 2) }
	judgeClusters(t, []example{
		{
			name:    "another member reaches it",
			cluster: apart().with(func(a *ObservedAgent) { a.Route.From = []string{"s1"} }, 2),
			status:  finding.StatusFail,
			code:    finding.Unreachable,
			steps:   "prepare; copy s0; copy s1; copy s2; mend-network s2; ask",
			says:    []string{"s0 cannot reach s2 at 10.0.0.2:8301, though s1 can"},
		},
		{
			name:    "gossip lists it as alive",
			cluster: apart(),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			steps:   "prepare; copy s0; copy s1; copy s2; mend-network s2; ask",
			says:    []string{"s0 cannot reach s2 (10.0.0.2)"},
		},
		{
			name:    "autopilot has dropped it",
			cluster: servers(3).elect(40, 0, 1).with(silent(Unreachable), 2),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			steps:   "prepare; copy s2; copy; mend-network s2; add-servers; ask",
		},
	})
}

func TestEmptyServersAtTheOldAddressesAreNotTakenForAFullDisk(t *testing.T) {
	refilled := func() *Cluster { return healthy().with(func(a *ObservedAgent) { a.ID = "new-" + a.Name }, 1, 2) }
	justElected := func(a *ObservedAgent) {
		a.Earlier = &consulapi.ServerStatus{HadLeader: true, LastTerm: 1}
		a.Raft.LastTerm = 4
	}
	judgeClusters(t, []example{
		{
			name:    "they have elected the survivor",
			cluster: refilled().with(justElected, 0),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			steps:   "ask",
			says:    []string{"s1 (10.0.0.1) and s2 (10.0.0.2) came back empty at their old addresses"},
		},
		{
			name:    "and it has lost its leadership",
			cluster: refilled().with(leaderless, 0, 1, 2),
			status:  finding.StatusFail,
			code:    finding.RaftStalePeers,
			steps:   "prepare; copy s0; copy s1 s2; confirm; warning; recover s0; restart s0; repeat s0; ask",
		},
		{
			name:    "with two voters, the leader has none to spare",
			cluster: servers(2).elect(40, 0, 1).with(func(a *ObservedAgent) { a.ID = "new" }, 1),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			steps:   "prepare; confirm; command s0; repeat s1; ask",
			says:    []string{"remove-peer -id=00000000-0000-0000-0000-000000000001"},
		},
		{
			name:    "unless a third is about to get its vote",
			cluster: refilled().and(func(c *Cluster) { c.RaftConfig[2].Voter = false }),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			steps:   "ask",
		},
	})
}

func TestAVoterIsRecoveredRatherThanAServerThatAwaitsItsVote(t *testing.T) {
	c := servers(6).elect(40, 0, 1, 2, 3).with(leaderless, 0, 1).with(silent(Stopped), 2, 3).meet(0, 1, 4, 5)
	c.RaftConfig[0].Voter = false
	if r := Diagnose(*c, lenient); !strings.Contains(outline(r), "recover s1;") {
		t.Error(text(t, r, false))
	}
}

func TestReadReplicasDoNotCountTowardsTheFirstElection(t *testing.T) {
	c := servers(3).meet(0, 1, 2).with(func(a *ObservedAgent) { a.Replica = true }, 2)
	r := Diagnose(*c, lenient)
	if !slices.ContainsFunc(r.Fix, func(s Step) bool { return s.Kind == AddServers && s.Count == 1 }) {
		t.Error(text(t, r, false))
	}
}

// waiting has consul-init hold a server of healthy() back. Its log ends at index, and 0 makes it empty.
func waiting(index uint64) func(*ObservedAgent) {
	return func(a *ObservedAgent) {
		report := election.Server{Name: a.Name, Addr: a.RaftAddr}
		if index > 0 {
			report.ID = a.ID
			report.Log = &election.Log{Last: election.Position{Index: index}}
			for _, voter := range healthy().Agents {
				report.Log.Voters = append(report.Log.Voters, election.Voter{ID: voter.ID, Addr: voter.RaftAddr})
			}
		}
		settings := a.Settings
		*a = Reported(a.Addr, a.Datacenter, &report)
		a.Settings = settings
	}
}

func runsEmpty(a *ObservedAgent) {
	a.ID = "new"
	a.Raft = &consulapi.ServerStatus{}
}

func TestServersThatWait(t *testing.T) {
	const recovery = "prepare; copy s0; copy s2; bring-back s2; ask-if-back; warning; recover s0; restart s0; repeat s0; ask"
	oneAway := func() *Cluster { return healthy().with(leaderless, 0, 1).with(silent(Stopped), 2).meet(0).meet(1) }
	hasLeft := func(a *ObservedAgent) {
		a.Raft.Peers = a.Raft.Peers[1:]
		a.Raft.LastIndex++
	}
	hasRemovedS2 := func(a *ObservedAgent) {
		a.Raft.Peers = a.Raft.Peers[:2]
		a.Raft.LastIndex++
	}
	waitsElsewhere := func(a *ObservedAgent) {
		*a = Reported(address(9, 8301), a.Datacenter, &election.Server{Name: a.Name, ID: a.ID, Addr: address(9, 8300)})
	}
	withoutRaftConfig := func(c *Cluster) { c.RaftConfig = nil }
	stillLooks := func(a *ObservedAgent) { *a = Reported(a.Addr, a.Datacenter, nil) }
	judgeClusters(t, []example{
		{
			name:    "the empty one waits",
			cluster: oneAway().with(waiting(0), 1),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			steps:   recovery,
			says:    []string{"waiting  empty", "s1 is empty, and waits for s2 (10.0.0.2)", "What s2 holds is unknown"},
		},
		{
			name:    "beside the older log that waits",
			cluster: oneAway().with(waiting(30), 0).with(runsEmpty, 1),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			steps:   recovery,
			says:    []string{"s0 has a log up to term 0, index 30, and waits for s2 (10.0.0.2)"},
		},
		{
			name:    "both wait",
			cluster: oneAway().with(waiting(30), 0).with(waiting(0), 1),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			steps:   recovery,
		},
		{
			name:    "the one that is away may run",
			cluster: oneAway().with(waiting(0), 1).with(silent(Hangs), 2),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			steps:   "prepare; copy s0; copy s2; bring-back s2; ask-if-back; ask",
		},
		{
			name:    "all are back",
			cluster: healthy().with(waiting(30), 0).with(runsEmpty, 1).with(leaderless, 2).meet(1, 2),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			says:    []string{"waits for s2 to be elected", "On s2 (10.0.0.2): run doctor there"},
		},
		{
			name:    "the newest log is that of a server that has left",
			cluster: healthy().with(leaderless, 0, 2).with(hasLeft, 0).with(waiting(0), 1).and(withoutRaftConfig),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			steps: "prepare; copy s0; copy s2; confirm; warning; stop s2; " +
				"recover s0; restart s0; repeat s0; repeat s1; start s2; ask",
			says: []string{"s1 is empty, and waits because s2 could be elected without the writes of s0"},
		},
		{
			name:    "and the empty one has taken its ID to a new address",
			cluster: healthy().with(leaderless, 0, 2).with(hasLeft, 0).with(waitsElsewhere, 1).and(withoutRaftConfig),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			says:    []string{"On s2 (10.0.0.2): stop the agent"},
		},
		{
			name:    "a removed server runs with its older log",
			cluster: healthy().with(leaderless, 0, 2).with(hasRemovedS2, 0).with(waiting(0), 1).and(withoutRaftConfig),
			status:  finding.StatusFail,
			code:    finding.ServerWaits,
			steps:   "prepare; copy s0; copy s2; confirm; stop s2; repeat s1; start s2; ask",
		},
		{
			name:    "one still looks for its peers",
			cluster: servers(4).elect(40, 0, 1, 2).with(stillLooks, 3),
			status:  finding.StatusWarn,
			code:    finding.ServerWaits,
			says:    []string{"10.0.0.3 still looks for its peers"},
		},
	})
}
