package diagnosis

import (
	"crypto/x509"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func eachStepKnowsOnlyItsAgent(t *testing.T, c *Cluster, r Report) {
	t.Helper()
	for _, step := range r.Fix {
		commands := strings.Join(step.Commands, "\n")
		local := strings.Contains(commands, c.Local.DataDir) || strings.Contains(commands, c.Local.ClientEnv[0])
		if len(step.On) > 1 || local && step.On[0] != c.Agents[0].label() || strings.Contains(commands, "${") != (len(step.Blanks) > 0) {
			t.Errorf("%+v is for several agents, has the facts of another, or an unmarked blank", step)
		}
	}
}

func TestDiagnose(t *testing.T) {
	const ok, warn, fail = finding.StatusOK, finding.StatusWarn, finding.StatusFail
	judgeClusters(t, []example{
		{"healthy", healthy(), ok, "", []string{"s0 leads 3 voters", "1 may fail", "1.14.11"}},
		{"one server by design", servers(1).with(func(a *ObservedAgent) { a.Expect, a.Bootstrap = 0, true }, 0).elect(9, 0), ok, "", []string{"0 may fail"}},
		{"votes are not known", healthy().and(func(c *Cluster) { c.Votes, c.NoVotes = nil, "no token" }), ok, "", []string{"if all of them do vote", "could not check which servers vote: no token"}},
		{"a read replica", servers(4).elect(9, 0, 1, 2, 3).with(func(a *ObservedAgent) { a.Replica = true }, 3).and(func(c *Cluster) { c.Votes[3].Voter = false }), ok, "", []string{"3 voters"}},
		{"a follower hangs", healthy().with(silent(Hangs), 2), ok, "", []string{"how many may fail is not known", "could not check s2"}},
		{"two by design", servers(2).with(func(a *ObservedAgent) { a.Expect = 2 }, 0, 1).elect(9, 0, 1), warn, finding.NoFaultTolerance, []string{"Run three"}},
		{"one of five is stopped", servers(5).elect(9, 0, 1, 2, 3, 4).with(silent(Stopped), 4), warn, finding.ServerNotVoting, []string{"s4 (10.0.0.4)", "1 more may fail"}},
		{"one of three is stopped", healthy().with(silent(Stopped), 2), fail, finding.NoFaultTolerance, []string{"Stop no other server now", "On s2 (10.0.0.2): start"}},
		{"autopilot removed it", servers(2).elect(9, 0, 1), fail, finding.NoFaultTolerance, []string{"2 voters, where 3 are expected"}},
		{"a non-voter", healthy().and(func(c *Cluster) { c.Votes[2].Voter = false }), fail, finding.NoFaultTolerance, []string{"s2 (10.0.0.2) does not vote yet", "non-voter"}},

		{"each joined itself", servers(3), fail, finding.ClusterSplit, []string{"s1 knows no other server", "consul join 10.0.0.1:8301 10.0.0.2:8301"}},
		{"under ACLs", servers(3).and(func(c *Cluster) { c.Agents[0].Settings = settings(`acl { enabled = true }`) }), fail, finding.ClusterSplit, []string{"On s0 (10.0.0.0): restart"}},
		{"a group's data is not known", servers(2).elect(9, 0).with(func(a *ObservedAgent) { a.Raft = nil }, 1), fail, finding.ClusterSplit, []string{"Do not join them yet"}},
		{"two halves", servers(4).elect(40, 0, 1).elect(90, 2, 3), fail, finding.ClusterSplit,
			[]string{"s2 and s3 (led by s2, last index 90); s0 and s1 (led by s0, last index 40)", "1. DATA CAN BE LOST", "consul snapshot save", "On s0 (10.0.0.0): set the raft data aside", "On s1 (10.0.0.1): set the raft data aside"}},
		{"two leaders that list one same address", servers(5).elect(40, 0, 1, 4).elect(90, 2, 3, 4).with(silent(Stopped), 4), fail, finding.ClusterSplit, []string{"there are 2 clusters", "1. DATA CAN BE LOST"}},
		{"the longer log has no leader", servers(4).elect(90, 0, 1).with(leaderless, 0, 1).elect(9, 2, 3), fail, finding.ClusterSplit, []string{"keep the data of s0 and s1", "On s0 (10.0.0.0): keep a copy"}},
		{"a server is back with an old list", returned().meet(0, 1, 2, 3), fail, finding.ServerNotVoting, []string{"1. On s3 (10.0.0.3): repeat this until"}},
		{"and is in no pool", returned(), fail, finding.ClusterSplit, []string{"Do not join them yet", "1. On s3 (10.0.0.3): run doctor there"}},
		{"and its own log names the leader", returned().and(func(c *Cluster) {
			c.Local.Raft = []consulapi.RaftServer{{ID: c.Agents[0].ID, Address: "10.0.0.70:8300"}}
			c.Agents[0], c.Agents[3] = c.Agents[3], c.Agents[0]
		}), fail, finding.ClusterSplit, []string{"1. On s3 (10.0.0.3): join the others", "consul join 10.0.0.0:8301\n"}},
		{"followers name a dead leader", servers(5).elect(9, 0, 1, 2, 3, 4).with(silent(Stopped), 0).and(func(c *Cluster) { slices.Reverse(c.Agents) }), fail, finding.NoLeader, []string{"Wait 15 s"}},
		{"a voter that does not gossip with its leader", servers(5).elect(9, 0, 1, 2, 3, 4).with(func(a *ObservedAgent) { a.Servers = a.Servers[1:] }, 4), fail, finding.ServerNotVoting, []string{"s4 (10.0.0.4) does not follow"}},
		{"two leaders in one pool", servers(2).with(func(a *ObservedAgent) { a.Bootstrap = true }, 0, 1).elect(9, 0).elect(5, 1).meet(0, 1), fail, finding.ClusterSplit, []string{"On s1 (10.0.0.1): remove bootstrap"}},

		{"lost volumes", wiped(), fail, finding.RaftStalePeers,
			[]string{"10.0.0.1:8300 and 10.0.0.2:8300", "s0 holds the data", "1. DATA CAN BE LOST", `echo '[{"id":"00000000-0000-0000-0000-000000000000","address":"10.0.0.0:8300","non_voter":false}]' > /data/raft/peers.json`}},
		{"lost volumes, and a name in use again", wiped().and(func(c *Cluster) { c.Catalog = map[string]consulapi.Node{"s3": {ID: "old"}} }), fail, finding.RaftStalePeers, []string{"On s3 (10.0.0.3): make the agent leave", "doctor --strict\nBeside"}},
		{"lost volumes, at the old addresses", healthy().with(leaderless, 0).with(func(a *ObservedAgent) { a.Raft, a.ID = &consulapi.ServerStatus{}, "new" }, 1, 2), fail, finding.RaftStalePeers, []string{"Wait 60 s"}},
		{"a name is still held", healthy().and(func(c *Cluster) { c.Catalog = map[string]consulapi.Node{"s1": {ID: "old"}, "s2": {ID: c.Agents[2].ID}} }), warn, finding.NameHeld, []string{"2. On s1 (10.0.0.1): make the agent leave"}},
		{"a missing server hangs", wiped().with(silent(Hangs), 1), fail, finding.NoLeader, []string{"Do not recover", "could not check s1"}},
		{"a missing server is alive to others", wiped().with(func(a *ObservedAgent) { a.Alive = true }, 1), fail, finding.NoLeader, []string{"Do not recover", "2. Wait 30 s"}},
		{"a missing server has another key", wiped().with(silent(OtherKey), 1), fail, finding.KeyMismatch, nil},
		{"merely stopped", healthy().with(leaderless, 0).with(silent(Stopped), 1, 2), fail, finding.TooFewServers, []string{"needs 2 of the 3", "4. On s1 (10.0.0.1): if it has raft data, start", "8. On s2 (10.0.0.2): start the agent empty"}},
		{"an election", healthy().with(leaderless, 0, 1, 2), fail, finding.NoLeader, []string{"cause is not known"}},
		{"an election after all moved", healthy().with(func(a *ObservedAgent) { leaderless(a); a.RaftAddr = netip.AddrPortFrom(a.Addr.Addr(), 9300) }, 0, 1, 2), fail, finding.NoLeader, nil},
		{"never started", servers(2).meet(0, 1).and(func(c *Cluster) { c.Names = []Name{{Entry: "s2.consul", Err: "no such name"}} }), fail, finding.TooFewServers, []string{"s2.consul does not resolve", "Start 1 more server"}},
		{"nobody expects", servers(3).with(func(a *ObservedAgent) { a.Expect = 0 }, 0, 1, 2).meet(0, 1, 2), fail, finding.NoLeader, []string{"set bootstrap_expect = 3"}},

		{"expectations differ", servers(3).with(func(a *ObservedAgent) { a.Expect = 5 }, 0).meet(0, 1, 2), fail, finding.ExpectMismatch, []string{"s0 has 5, s1 has 3 and s2 has 3", "On s0 (10.0.0.0): set bootstrap_expect = 3"}},
		{"they differ after the election", healthy().with(func(a *ObservedAgent) { a.Expect = 5 }, 0), warn, finding.ExpectMismatch, nil},
		{"another datacenter", servers(3).meet(0, 1).with(func(a *ObservedAgent) { a.Datacenter = "dc2" }, 2), fail, finding.DatacenterMismatch, []string{`On s2 (10.0.0.2): set datacenter = "dc1"`}},
		{"ours is the other one", servers(3).meet(1, 2).with(func(a *ObservedAgent) { a.Datacenter = "dc2" }, 0), fail, finding.DatacenterMismatch, []string{`On s0 (10.0.0.0): set datacenter = "dc1"`}},
		{"a stranger with data", servers(4).elect(9, 0, 1, 2).elect(5, 3).with(func(a *ObservedAgent) { a.Datacenter = "dc2" }, 3), warn, finding.DatacenterMismatch, []string{"1. Correct the join entries"}},
		{"another key", servers(3).meet(0, 1).with(silent(OtherKey), 2), fail, finding.KeyMismatch, []string{"On s2 (10.0.0.2): set encrypt"}},
		{"our key is the other one", servers(3).with(silent(OtherKey), 1, 2), fail, finding.KeyMismatch, []string{"On s0 (10.0.0.0): set encrypt"}},
		{"expired", servers(3).meet(0, 1, 2).with(validUntil(2029, 5), 0, 1), fail, finding.TLSExpiry, []string{"s1 expired on 2029-01-05", "consul tls cert create -server -dc=dc1"}},
		{"expiring", healthy().with(validUntil(2030, 9), 1), warn, finding.TLSExpiry, []string{"s1 expires on 2030-01-09"}},
		{"another CA", healthy().with(func(a *ObservedAgent) { validUntil(2040, 1)(a); a.TLS.Untrusted = errors.New("unknown authority") }, 1), fail, finding.TLSRejected, []string{"unknown authority"}},
		{"our CA is the other one", healthy().with(func(a *ObservedAgent) { validUntil(2040, 1)(a); a.TLS.Untrusted = x509.UnknownAuthorityError{} }, 1, 2), fail, finding.TLSRejected, []string{"On s0 (10.0.0.0): install the CA"}},
		{"the CA has expired", healthy().with(func(a *ObservedAgent) {
			validUntil(2040, 1)(a)
			a.TLS.Untrusted = x509.CertificateInvalidError{Reason: x509.Expired, Cert: &x509.Certificate{NotAfter: time.Date(2029, 3, 4, 0, 0, 0, 0, time.UTC)}}
		}, 1), fail, finding.TLSExpiry, []string{"the CA behind the certificate of s1 expired on 2029-03-04"}},
		{"ours is refused", healthy().with(func(a *ObservedAgent) { validUntil(2040, 1)(a); a.TLS.Refused = errors.New("bad certificate") }, 1), fail, finding.TLSRejected, []string{"s1 refuses the certificate of s0"}},
		{"no UDP", healthy().with(func(a *ObservedAgent) { a.DeafToUDP = true }, 2), fail, finding.UDPBlocked, []string{"s2 (10.0.0.2) answers on port 8301 over TCP"}},
		{"the servers moved", clientOf(healthy()), fail, finding.NoServers, []string{"it knows old (10.0.0.99)", "consul gives 10.0.0.0:8301", "On web (10.0.0.50): restart"}},
		{"the servers are gone", clientOf(servers(0)), fail, finding.NoServers, []string{"no server answers there"}},
	})
}

// example is a cluster, its first finding, and words of the report.
type example struct {
	name    string
	cluster *Cluster
	status  finding.Status
	code    finding.Code
	says    []string
}

func judgeClusters(t *testing.T, examples []example) {
	const ok, fail = finding.StatusOK, finding.StatusFail
	for _, test := range examples {
		t.Run(test.name, func(t *testing.T) {
			r := Diagnose(*test.cluster, lenient)
			out := text(t, r, false)
			if first := r.Findings[0]; first.Status != test.status || first.Code != test.code || r.OK != (test.status != fail) {
				t.Errorf("want %s %s first, got %s:\n%s", test.status, test.code, first.Code, out)
			}
			for _, words := range test.says {
				if !strings.Contains(out, words) {
					t.Errorf("%q is not in:\n%s", words, out)
				}
			}
			if (r.Recovery != nil) != (test.code == finding.RaftStalePeers) {
				t.Errorf("the recovery file is %v", r.Recovery)
			}
			eachStepKnowsOnlyItsAgent(t, test.cluster, r)
			if strict := Diagnose(*test.cluster, finding.Standard{Strict: true}); strict.OK != (test.status == ok) {
				t.Errorf("with strict, ok is %v", strict.OK)
			}
		})
	}
}

func TestVotesCountOnlyIfTheyAreOfTheLeadersPeers(t *testing.T) {
	c := healthy()
	slices.Reverse(c.Votes)
	if votes, _ := c.CurrentVotes(); votes == nil {
		t.Error("the order counts")
	}
	c.Votes = c.Votes[1:]
	if votes, _ := c.CurrentVotes(); votes != nil {
		t.Error("a missing server does not count")
	}
}

func TestOnlyATerminalGetsColour(t *testing.T) {
	r := Diagnose(*wiped(), lenient)
	if strings.Contains(text(t, r, false), "\x1b") || !strings.Contains(text(t, r, true), "\x1b[1;31mFAIL\x1b[0m cluster:") {
		t.Error(text(t, r, true))
	}
}

// TestNoClusterForgesOutputOrInvitesARiskyRecovery faults pile up on clusters whose peers send hostile names.
func TestNoClusterForgesOutputOrInvitesARiskyRecovery(t *testing.T) {
	const hostile = "x'\nFAIL $(reboot) `id`;\x1b[2J"
	faults := []func(*ObservedAgent){
		silent(Stopped), silent(Unreachable), silent(Hangs), silent(Garbled), silent(OtherKey), validUntil(2020, 1),
		func(a *ObservedAgent) { a.Raft = nil }, func(a *ObservedAgent) { a.Raft = &consulapi.ServerStatus{} },
		func(a *ObservedAgent) { a.Servers = nil }, func(a *ObservedAgent) { a.Expect = 7 }, func(a *ObservedAgent) { a.DeafToUDP = true },
		func(a *ObservedAgent) { a.Datacenter = hostile }, func(a *ObservedAgent) { a.ID = hostile }, func(a *ObservedAgent) { a.Bootstrap = true },
	}
	random := rand.New(rand.NewPCG(1, 2))
	recoveries := 0
	for range 3000 {
		c := []*Cluster{healthy(), wiped(), servers(3), servers(4).elect(4, 0, 1).elect(9, 2, 3), clientOf(healthy())}[random.IntN(5)]
		for i := range c.Agents {
			c.Agents[i].Name += hostile
			if i > 0 && random.IntN(3) == 0 {
				faults[random.IntN(len(faults))](&c.Agents[i])
			}
		}
		r := Diagnose(*c, lenient)
		if out := text(t, r, false); strings.Contains(out, "\nFAIL $") || strings.Contains(out, "$(") || strings.Contains(out, "`id`") || strings.Contains(out, "\x1b") {
			t.Fatalf("a peer's text got through:\n%s", out)
		}
		if r.Recovery == nil {
			continue
		}
		recoveries++
		mayHoldData := func(a ObservedAgent) bool { return a.Raft == nil && !a.isDown() && a.Datacenter == "dc1" }
		if !r.Fix[0].LosesData || slices.ContainsFunc(c.Agents, func(a ObservedAgent) bool { return a.leader().IsValid() || mayHoldData(a) }) {
			t.Fatalf("recovery is not safe here:\n%s", text(t, r, false))
		}
	}
	if recoveries == 0 {
		t.Error("no cluster needed recovery")
	}
}

func TestServersThatDisagreeOnWhoVotes(t *testing.T) {
	// s0 has logged its own removal, and s1 has not heard of it.
	left := func() *Cluster {
		c := servers(2).elect(40, 0, 1).with(leaderless, 0, 1)
		c.Votes = nil
		return c.with(func(a *ObservedAgent) { a.Raft.Peers, a.Raft.LastIndex = a.Raft.Peers[1:], 42 }, 0)
	}
	for name, c := range map[string]struct {
		cluster   *Cluster
		words     string
		recoverOn string
	}{
		"nobody can win":         {left(), "they disagree on who votes", "s0 (10.0.0.0)"},
		"the newest is shorter":  {left().with(func(a *ObservedAgent) { a.Raft.LastTerm, a.Raft.Peers = 1, []netip.AddrPort{address(0, 8300)} }, 1), "each may hold writes", ""},
		"the voter has heard":    {left().with(func(a *ObservedAgent) { a.Raft.Peers = a.Raft.Peers[1:] }, 1), "the cause is not known", ""},
		"the newest still votes": {left().with(func(a *ObservedAgent) { a.Raft.Peers = append(a.Raft.Peers, address(0, 8300)) }, 0), "the cause is not known", ""},
	} {
		r := Diagnose(*c.cluster, lenient)
		var on string
		if r.Recovery != nil {
			on = r.Recovery.Server
		}
		if report := text(t, r, false); on != c.recoverOn || !strings.Contains(strings.Join(strings.Fields(report), " "), c.words) {
			t.Errorf("%s: recovery on %q:\n%s", name, on, report)
		}
	}
}
