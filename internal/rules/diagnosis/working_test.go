package diagnosis

import (
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func TestWhatKeepsAClusterWithALeaderFromWorking(t *testing.T) {
	// readTwice gives a server an earlier raft status, which differs from the later one by change.
	readTwice := func(change func(earlier *consulapi.ServerStatus)) func(*ObservedAgent) {
		return func(a *ObservedAgent) {
			a.Raft.HadLeader = true
			a.Raft.LastTerm = 9
			a.Earlier = new(*a.Raft)
			change(a.Earlier)
		}
	}
	steady := func() *Cluster { return healthy().with(readTwice(func(*consulapi.ServerStatus) {}), 0, 1, 2) }
	behind := func(a *ObservedAgent) { a.Raft.LastIndex, a.Earlier.LastIndex = 30, 30 }
	unread := func(a *ObservedAgent) { a.ReadErr = consulapi.ErrNoAnswer }
	room := func(free uint64) func(*ObservedAgent) {
		return func(a *ObservedAgent) {
			a.Settings = settings("server = true")
			a.Settings.Disk.V.Room = machine.Room{Free: free, Total: 1 << 33}
		}
	}
	federated := func(hcl string, wan WAN) *Cluster {
		c := steady()
		c.Agents[0].Settings = settings(hcl)
		c.WAN = wan
		return c
	}
	home := Member{Datacenter: "dc1", Alive: true}
	abroad := Member{Name: "far.dc2", Datacenter: "dc2", Addr: address(9, 8302)}
	judgeClusters(t, []example{
		{
			name:    "steady",
			cluster: steady(),
			status:  finding.StatusOK,
		},
		{
			name:    "gossip has yet to heal after a partition",
			cluster: steady().with(func(a *ObservedAgent) { a.Servers[2].Alive = false }, 0),
			status:  finding.StatusWarn,
			code:    finding.Unreachable,
			says:    []string{"s0 takes s2 (10.0.0.2) for failed, although it answers", "consul join 10.0.0.2:8301"},
		},
		{
			name:    "a follower catches up",
			cluster: steady().with(func(a *ObservedAgent) { a.Raft.LastIndex, a.Earlier.LastIndex = 30, 20 }, 2),
			status:  finding.StatusOK,
		},
		{
			name:    "no follower can write",
			cluster: steady().with(behind, 1, 2),
			status:  finding.StatusFail,
			code:    finding.NoFaultTolerance,
			says:    []string{"no write can be committed"},
		},
		{
			name:    "one election",
			cluster: healthy().with(readTwice(func(s *consulapi.ServerStatus) { s.Leader = address(1, 8300) }), 0),
			status:  finding.StatusFail,
			code:    finding.LeaderUnsteady,
			says:    []string{"One election is no fault"},
		},
		{
			name:    "many",
			cluster: healthy().with(readTwice(func(s *consulapi.ServerStatus) { s.LastTerm = 4 }), 1),
			status:  finding.StatusFail,
			code:    finding.LeaderUnsteady,
			says:    []string{"5 times", "failed to establish leadership"},
		},
		{
			name:    "the leader serves no read",
			cluster: steady().with(unread, 0, 1, 2),
			status:  finding.StatusFail,
			code:    finding.LeaderUnsteady,
			says:    []string{"s0 is named as the leader"},
		},
		{
			name:    "a follower passes none on",
			cluster: steady().with(unread, 2),
			status:  finding.StatusFail,
			code:    finding.RPCBlocked,
			says:    []string{"s2 (10.0.0.2) cannot pass requests"},
		},
		{
			name:    "room enough",
			cluster: steady().with(room(500<<20), 0),
			status:  finding.StatusOK,
		},
		{
			name:    "little room",
			cluster: steady().with(room(100<<20), 0),
			status:  finding.StatusWarn,
			code:    finding.DiskFull,
			says:    []string{"nearly full"},
		},
		{
			name:    "room comes before a copy",
			cluster: steady().with(room(0), 0).with(leaderless, 0, 1, 2),
			status:  finding.StatusFail,
			code:    finding.DiskFull,
			says:    []string{"1. On s0 (10.0.0.0): free or add space", "2. On s0 (10.0.0.0): keep a copy"},
		},
		{
			name:    "no room",
			cluster: steady().with(room(0), 0),
			status:  finding.StatusFail,
			code:    finding.DiskFull,
			says:    []string{"is full"},
		},

		{
			name:    "nobody reaches us",
			cluster: steady().with(func(a *ObservedAgent) { a.Route.NotFrom = []string{"s1", "s2"} }, 0),
			status:  finding.StatusFail,
			code:    finding.Unreachable,
			says:    []string{"s1 and s2 cannot reach s0"},
		},
		{
			name: "one does not",
			cluster: steady().
				with(func(a *ObservedAgent) { a.Route = Route{From: []string{"s1"}, NotFrom: []string{"s2"}} }, 0),
			status: finding.StatusWarn,
			code:   finding.Unreachable,
		},
		{
			name: "a wrong address",
			cluster: steady().with(func(a *ObservedAgent) {
				silent(Unreachable)(a)
				a.Route.RunsAt = address(7, 8301)
			}, 2),
			status: finding.StatusFail,
			code:   finding.Unreachable,
			says:   []string{"s2 runs at 10.0.0.7"},
		},
		{
			name: "a client's",
			cluster: steady().and(func(c *Cluster) {
				c.UnreachableClients = []ObservedAgent{{
					Member: Member{Name: "web", Addr: address(50, 8301)},
					Reach:  Unreachable,
					Route:  Route{NotFrom: []string{"s1"}},
				}}
			}),
			status: finding.StatusWarn,
			code:   finding.Unreachable,
			says:   []string{"s1 and s0 cannot reach the client web"},
		},
		{
			name:    "a closed RPC port",
			cluster: steady().with(func(a *ObservedAgent) { a.Raft, a.RaftErr = nil, consulapi.ErrClosed }, 2),
			status:  finding.StatusFail,
			code:    finding.RPCBlocked,
			says:    []string{"s0 reaches s2 (10.0.0.2) by gossip"},
		},

		{
			name:    "a datacenter has failed",
			cluster: federated("", WAN{Servers: []Member{home, abroad}}),
			status:  finding.StatusWarn,
			code:    finding.WANCut,
			says:    []string{"datacenter dc2"},
		},
		{
			name: "and is forgotten",
			cluster: federated("", WAN{
				Servers: []Member{home},
				Peers:   []WANPeer{{Addr: abroad.Addr, Reach: Unreachable}},
			}),
			status: finding.StatusWarn,
			code:   finding.WANCut,
			says:   []string{"10.0.0.9:8302"},
		},
		{
			name:    "no such primary",
			cluster: federated(`primary_datacenter = "dc3"`, WAN{Servers: []Member{home}}),
			status:  finding.StatusWarn,
			code:    finding.PrimaryUnknown,
		},
		{
			name:    "we are the primary",
			cluster: federated(`primary_datacenter = "DC1"`, WAN{Servers: []Member{home}}),
			status:  finding.StatusOK,
		},
	})
}

// TestOneRuleForEveryCommand same rule names the same fault from files, before a start, and beside a running agent.
func TestOneRuleForEveryCommand(t *testing.T) {
	for _, stage := range []Stage{Files, QuickLook, DryRun, Running} {
		c := servers(3).meet(0, 1, 2).with(expecting(5), 2)
		c.Stage = stage
		conclusions := Judge(*c)
		if len(conclusions) == 0 {
			t.Errorf("stage %d gives no finding", stage)
			continue
		}
		if first := conclusions[0]; first.Code != finding.ExpectMismatch || first.Wrong[0].Name != "s2" {
			t.Errorf("stage %d gives %v", stage, conclusions)
		}
	}
}
