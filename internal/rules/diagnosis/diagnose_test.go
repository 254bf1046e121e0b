package diagnosis

import (
	"crypto/x509"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func TestHowManyServersMayFail(t *testing.T) {
	judgeClusters(t, []example{
		{
			name:    "healthy",
			cluster: healthy(),
			status:  finding.StatusOK,
			says:    []string{"s0 leads 3 voters", "1 may fail", "1.14.11"},
		},
		{
			name:    "one server by design",
			cluster: servers(1).with(bootstrapOnly, 0).elect(9, 0),
			status:  finding.StatusOK,
			says:    []string{"0 may fail"},
		},
		{
			name:    "votes are not known",
			cluster: healthy().and(func(c *Cluster) { c.RaftConfig, c.RaftConfigProblem = nil, "no token" }),
			status:  finding.StatusOK,
			says:    []string{"if all of them do vote", "could not check which servers vote: no token"},
		},
		{
			name: "a read replica",
			cluster: servers(4).
				elect(9, 0, 1, 2, 3).
				with(func(a *ObservedAgent) { a.Replica = true }, 3).
				and(func(c *Cluster) { c.RaftConfig[3].Voter = false }),
			status: finding.StatusOK,
			says:   []string{"3 voters"},
		},
		{
			name:    "a follower hangs",
			cluster: healthy().with(silent(Hangs), 2),
			status:  finding.StatusOK,
			says:    []string{"how many may fail is not known", "could not check s2"},
		},
		{
			name:    "two by design",
			cluster: servers(2).with(expecting(2), 0, 1).elect(9, 0, 1),
			status:  finding.StatusWarn,
			code:    finding.NoFaultTolerance,
			says:    []string{"Run three"},
		},
		{
			name:    "one of five is stopped",
			cluster: servers(5).elect(9, 0, 1, 2, 3, 4).with(silent(Stopped), 4),
			status:  finding.StatusWarn,
			code:    finding.ServerNotVoting,
			says:    []string{"s4 (10.0.0.4)", "1 more may fail"},
		},
		{
			name:    "one of three is stopped",
			cluster: healthy().with(silent(Stopped), 2),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			says:    []string{"Stop no other server now", "On s2 (10.0.0.2): start"},
		},
		{
			name:    "autopilot removed it",
			cluster: servers(2).elect(9, 0, 1),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			says:    []string{"2 voters, where 3 are expected"},
		},
		{
			name:    "a non-voter",
			cluster: healthy().and(func(c *Cluster) { c.RaftConfig[2].Voter = false }),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			says:    []string{"s2 (10.0.0.2) does not vote yet", "non-voter"},
		},
	})
}

func TestSplitClusters(t *testing.T) {
	judgeClusters(t, []example{
		{
			name:    "each joined itself",
			cluster: servers(3),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			says:    []string{"s1 knows no other server", "consul join 10.0.0.1:8301 10.0.0.2:8301"},
		},
		{
			name:    "under ACLs",
			cluster: servers(3).and(func(c *Cluster) { c.Agents[0].Settings = settings(`acl { enabled = true }`) }),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			says:    []string{"On s0 (10.0.0.0): restart"},
		},
		{
			name:    "a group's data is not known",
			cluster: servers(2).elect(9, 0).with(func(a *ObservedAgent) { a.Raft = nil }, 1),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			says:    []string{"Do not join them yet"},
		},
		{
			name:    "two halves",
			cluster: servers(4).elect(40, 0, 1).elect(90, 2, 3).keeping("s2"),
			steps: "prepare; snapshot s2; snapshot s0; warning; configure s0 s1; stop s0 s1; empty s0; empty s1; " +
				"start s0; repeat s0; start s1; repeat s1; ask",
			status: finding.StatusFail,
			code:   finding.ClusterSplit,
			says: []string{
				"s2 and s3 (led by s2, last index 90); s0 and s1 (led by s0, last index 40)",
				"DATA CAN BE LOST",
				"consul snapshot save",
			},
		},
		{
			name:    "two leaders that list one same address",
			cluster: servers(5).elect(40, 0, 1, 4).elect(90, 2, 3, 4).with(silent(Stopped), 4),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			says:    []string{"there are 2 clusters"},
			steps:   "prepare; snapshot s2; snapshot s0; choose",
		},
		{
			name:    "the longer log has no leader",
			cluster: servers(4).elect(90, 0, 1).with(leaderless, 0, 1).elect(9, 2, 3),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			steps:   "prepare; snapshot s2; copy s0; copy s1; choose",
		},
		{
			name:    "a server is back with an old list",
			cluster: returned().meet(0, 1, 2, 3),
			status:  finding.StatusFail,
			code:    finding.ServerNotVoting,
			steps:   "prepare; repeat s3; ask",
		},
		{
			name:    "and is in no pool",
			cluster: returned(),
			status:  finding.StatusFail,
			code:    finding.ClusterSplit,
			says:    []string{"Do not join them yet", "1. On s3 (10.0.0.3): run doctor there"},
		},
		{
			name: "and its own log names the leader",
			cluster: returned().and(func(c *Cluster) {
				c.Local.Raft = []consulapi.RaftServer{{ID: c.Agents[0].ID, Address: "10.0.0.70:8300"}}
				c.Agents[0], c.Agents[3] = c.Agents[3], c.Agents[0]
			}),
			status: finding.StatusFail,
			code:   finding.ClusterSplit,
			steps:  "copy s3; join s3; ask",
			says:   []string{"consul join 10.0.0.0:8301\n"},
		},
		{
			name: "followers name a dead leader",
			cluster: servers(5).
				elect(9, 0, 1, 2, 3, 4).
				with(silent(Stopped), 0).
				and(func(c *Cluster) { slices.Reverse(c.Agents) }),
			status: finding.StatusFail,
			code:   finding.NoLeader,
			says:   []string{"Wait 15 s"},
		},
		{
			name:    "a voter that does not gossip with its leader",
			cluster: servers(5).elect(9, 0, 1, 2, 3, 4).with(func(a *ObservedAgent) { a.Servers = a.Servers[1:] }, 4),
			status:  finding.StatusFail,
			code:    finding.ServerNotVoting,
			says:    []string{"s4 (10.0.0.4) does not follow"},
		},
		{
			name: "two leaders in one pool",
			cluster: servers(2).
				with(func(a *ObservedAgent) { a.Bootstrap = true }, 0, 1).
				elect(9, 0).
				elect(5, 1).
				meet(0, 1).
				keeping("s0"),
			status: finding.StatusFail,
			code:   finding.ClusterSplit,
			says:   []string{"On s1 (10.0.0.1): remove bootstrap"},
		},
	})
}

func TestClustersWithNoLeader(t *testing.T) {
	judgeClusters(t, []example{
		{
			name:    "lost volumes",
			cluster: lostVolumes(),
			status:  finding.StatusFail,
			code:    finding.RaftStalePeers,
			steps: "prepare; copy s0; copy s1 s2; bring-back s1 s2; ask-if-back; warning; " +
				"recover s0; restart s0; repeat s0; ask",
			says: []string{
				"10.0.0.1:8300 and 10.0.0.2:8300",
				"s0 holds the data",
				"DATA CAN BE LOST. Go on only if s1 and s2 can never come back",
				`echo '[{"id":"00000000-0000-0000-0000-000000000000","address":"10.0.0.0:8300","non_voter":false}]'` +
					" > /data/raft/peers.json",
			},
		},
		{
			name:    "lost volumes, and a name in use again",
			cluster: lostVolumes().and(func(c *Cluster) { c.Catalog = map[string]consulapi.Node{"s3": {ID: "old"}} }),
			status:  finding.StatusFail,
			code:    finding.RaftStalePeers,
			// The name is freed by the next fix, once there is a leader.
			steps: outline(Diagnose(*lostVolumes(), lenient)),
		},
		{
			name: "lost volumes, at the old addresses",
			cluster: healthy().with(leaderless, 0).with(func(a *ObservedAgent) {
				a.Raft = &consulapi.ServerStatus{}
				a.ID = "new"
			}, 1, 2),
			status: finding.StatusFail,
			code:   finding.RaftStalePeers,
			says:   []string{"Wait 60 s"},
		},
		{
			name: "the first election is under way",
			cluster: servers(3).elect(1, 0, 1, 2).with(leaderless, 0).with(func(a *ObservedAgent) {
				a.Raft = &consulapi.ServerStatus{}
			}, 1, 2),
			status: finding.StatusFail,
			code:   finding.NoLeader,
			says:   []string{"An election takes a few seconds"},
		},
		{
			name: "a name is still held",
			cluster: healthy().and(func(c *Cluster) {
				c.Catalog = map[string]consulapi.Node{"s1": {ID: "old"}, "s2": {ID: c.Agents[2].ID}}
			}),
			status: finding.StatusWarn,
			code:   finding.NameHeld,
			steps:  "prepare; leave s1; start s1; ask",
		},
		{
			name:    "a missing server hangs",
			cluster: lostVolumes().with(silent(Hangs), 1),
			status:  finding.StatusFail,
			code:    finding.NoLeader,
			says:    []string{"Do not recover", "could not check s1"},
		},
		{
			name:    "a missing server is alive to others",
			cluster: lostVolumes().with(func(a *ObservedAgent) { a.Alive = true }, 1),
			status:  finding.StatusFail,
			code:    finding.NoLeader,
			says:    []string{"Do not recover", "Wait 30 s"},
			steps:   "prepare; copy s0; copy s1; confirm; bring-back s1; ask",
		},
		{
			name:    "a missing server has another key",
			cluster: lostVolumes().with(silent(OtherKey), 1),
			status:  finding.StatusFail,
			code:    finding.KeyMismatch,
		},
		{
			name: "a lost voter's replacement has the log and no vote",
			cluster: healthy().
				with(leaderless, 0, 2).
				with(silent(Unreachable), 1).
				and(func(c *Cluster) { c.RaftConfig[2].Voter = false }),
			status: finding.StatusFail,
			code:   finding.RaftStalePeers,
			says:   []string{"s0 and s2 hold the data", "if it still has its raft data, start the agent"},
		},
		{
			name:    "merely stopped",
			cluster: healthy().with(leaderless, 0).with(silent(Stopped), 1, 2),
			status:  finding.StatusFail,
			code:    finding.TooFewServers,
			steps:   "prepare; copy s0; copy s1 s2; bring-back s1 s2; ask-if-back; start-empty s1 s2; ask",
			says:    []string{"needs 2 of the 3"},
		},
		{
			name:    "an election",
			cluster: healthy().with(leaderless, 0, 1, 2),
			status:  finding.StatusFail,
			code:    finding.NoLeader,
			says:    []string{"cause is not known"},
		},
		{
			name: "an election after all moved",
			cluster: healthy().with(func(a *ObservedAgent) {
				leaderless(a)
				a.RaftAddr = netip.AddrPortFrom(a.Addr.Addr(), 9300)
			}, 0, 1, 2),
			status: finding.StatusFail,
			code:   finding.NoLeader,
		},
		{
			name: "never started",
			cluster: servers(2).
				meet(0, 1).
				and(func(c *Cluster) { c.JoinEntries = []Name{{Entry: "s2.consul", Err: "no such name"}} }),
			status: finding.StatusFail,
			code:   finding.TooFewServers,
			says:   []string{"s2.consul does not resolve", "Start 1 more server"},
		},
		{
			name:    "nobody expects",
			cluster: servers(3).with(expecting(0), 0, 1, 2).meet(0, 1, 2),
			status:  finding.StatusFail,
			code:    finding.NoLeader,
			says:    []string{"set bootstrap_expect = 3"},
		},
	})
}

func TestSettingsThatKeepAgentsApart(t *testing.T) {
	judgeClusters(t, []example{
		{
			name:    "expectations differ",
			cluster: servers(3).with(expecting(5), 0).meet(0, 1, 2),
			status:  finding.StatusFail,
			code:    finding.ExpectMismatch,
			says:    []string{"s0 has 5, s1 has 3 and s2 has 3", "On s0 (10.0.0.0): set bootstrap_expect = 3"},
		},
		{
			name:    "they differ after the election",
			cluster: healthy().with(expecting(5), 0),
			status:  finding.StatusWarn,
			code:    finding.ExpectMismatch,
		},
		{
			name:    "another datacenter",
			cluster: servers(3).meet(0, 1).with(inDatacenter("dc2"), 2),
			status:  finding.StatusFail,
			code:    finding.DatacenterMismatch,
			says:    []string{`On s2 (10.0.0.2): set datacenter = "dc1"`},
		},
		{
			name:    "ours is the other one",
			cluster: servers(3).meet(1, 2).with(inDatacenter("dc2"), 0),
			status:  finding.StatusFail,
			code:    finding.DatacenterMismatch,
			says:    []string{`On s0 (10.0.0.0): set datacenter = "dc1"`},
		},
		{
			name:    "a stranger with data",
			cluster: servers(4).elect(9, 0, 1, 2).elect(5, 3).with(inDatacenter("dc2"), 3),
			status:  finding.StatusWarn,
			code:    finding.DatacenterMismatch,
			says:    []string{"1. Correct the join entries"},
		},
		{
			name:    "another key",
			cluster: servers(3).meet(0, 1).with(silent(OtherKey), 2),
			status:  finding.StatusFail,
			code:    finding.KeyMismatch,
			says:    []string{"On s2 (10.0.0.2): set encrypt"},
		},
		{
			name:    "our key is the other one",
			cluster: servers(3).with(silent(OtherKey), 1, 2),
			status:  finding.StatusFail,
			code:    finding.KeyMismatch,
			says:    []string{"On s0 (10.0.0.0): set encrypt"},
		},
		{
			name:    "expired",
			cluster: servers(3).meet(0, 1, 2).with(validUntil(2029, 5), 0, 1),
			status:  finding.StatusFail,
			code:    finding.TLSExpiry,
			says:    []string{"s1 expired on 2029-01-05", "consul tls cert create -server -dc=dc1"},
		},
		{
			name:    "expiring",
			cluster: healthy().with(validUntil(2030, 9), 1),
			status:  finding.StatusWarn,
			code:    finding.TLSExpiry,
			says:    []string{"s1 expires on 2030-01-09"},
		},
		{
			name: "another CA",
			cluster: healthy().with(func(a *ObservedAgent) {
				validUntil(2040, 1)(a)
				a.TLS.Untrusted = errors.New("unknown authority")
			}, 1),
			status: finding.StatusFail,
			code:   finding.TLSRejected,
			says:   []string{"unknown authority"},
		},
		{
			name: "our CA is the other one",
			cluster: healthy().with(func(a *ObservedAgent) {
				validUntil(2040, 1)(a)
				a.TLS.Untrusted = x509.UnknownAuthorityError{}
			}, 1, 2),
			status: finding.StatusFail,
			code:   finding.TLSRejected,
			says:   []string{"On s0 (10.0.0.0): install the CA"},
		},
		{
			name: "the CA has expired",
			cluster: healthy().with(func(a *ObservedAgent) {
				validUntil(2040, 1)(a)
				ca := &x509.Certificate{NotAfter: time.Date(2029, 3, 4, 0, 0, 0, 0, time.UTC)}
				a.TLS.Untrusted = x509.CertificateInvalidError{Reason: x509.Expired, Cert: ca}
			}, 1),
			status: finding.StatusFail,
			code:   finding.TLSExpiry,
			says:   []string{"the CA behind the certificate of s1 expired on 2029-03-04"},
		},
		{
			name: "ours is refused",
			cluster: healthy().with(func(a *ObservedAgent) {
				validUntil(2040, 1)(a)
				a.TLS.Refused = errors.New("bad certificate")
			}, 1),
			status: finding.StatusFail,
			code:   finding.TLSRejected,
			says:   []string{"s1 refuses the certificate of s0"},
		},
		{
			name:    "no UDP",
			cluster: healthy().with(func(a *ObservedAgent) { a.UDPBlocked = true }, 2),
			status:  finding.StatusFail,
			code:    finding.UDPBlocked,
			says:    []string{"s2 (10.0.0.2) answers on port 8301 over TCP"},
		},
		{
			name:    "the servers moved",
			cluster: clientOf(healthy()),
			status:  finding.StatusFail,
			code:    finding.NoServers,
			says:    []string{"it knows old (10.0.0.99)", "consul gives 10.0.0.0:8301", "On web (10.0.0.50): restart"},
		},
		{
			name:    "the servers are gone",
			cluster: clientOf(servers(0)),
			status:  finding.StatusFail,
			code:    finding.NoServers,
			says:    []string{"no server answers there"},
		},
	})
}

func TestVotesCountOnlyIfTheyAreOfTheLeadersPeers(t *testing.T) {
	c := healthy()
	slices.Reverse(c.RaftConfig)
	if votes, _ := c.CurrentRaftConfig(); votes == nil {
		t.Error("the order counts")
	}
	c.RaftConfig = c.RaftConfig[1:]
	if votes, _ := c.CurrentRaftConfig(); votes != nil {
		t.Error("a missing server does not count")
	}
}

func TestServersThatDisagreeOnWhoVotes(t *testing.T) {
	// s0 has logged its own removal, and s1 has not heard of it.
	left := func() *Cluster {
		c := servers(2).elect(40, 0, 1).with(leaderless, 0, 1)
		c.RaftConfig = nil
		raft := c.Agents[0].Raft
		raft.Peers = raft.Peers[1:]
		raft.LastIndex = 42
		return c
	}
	for name, test := range map[string]struct {
		cluster   *Cluster
		words     string
		recoverOn string
	}{
		"nobody can win": {
			cluster:   left(),
			words:     "they disagree on who votes",
			recoverOn: "s0 (10.0.0.0)",
		},
		"the newest is shorter": {
			cluster: left().with(func(a *ObservedAgent) {
				a.Raft.LastTerm = 1
				a.Raft.Peers = []netip.AddrPort{address(0, 8300)}
			}, 1),
			words: "each may hold writes",
		},
		"the voter has heard": {
			cluster: left().with(func(a *ObservedAgent) { a.Raft.Peers = a.Raft.Peers[1:] }, 1),
			words:   "the cause is not known",
		},
		"the newest still votes": {
			cluster: left().with(func(a *ObservedAgent) { a.Raft.Peers = append(a.Raft.Peers, address(0, 8300)) }, 0),
			words:   "the cause is not known",
		},
	} {
		r := Diagnose(*test.cluster, lenient)
		var on string
		if r.Recovery != nil {
			on = r.Recovery.Server
		}

		report := text(t, r, false)
		unwrapped := strings.Join(strings.Fields(report), " ")
		if on != test.recoverOn || !strings.Contains(unwrapped, test.words) {
			t.Errorf("%s: recovery on %q:\n%s", name, on, report)
		}
	}
}
