package diagnosis

import (
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func TestWhatKeepsAClusterWithALeaderFromWorking(t *testing.T) {
	const warn, fail = finding.StatusWarn, finding.StatusFail
	looked := func(change func(earlier *consulapi.ServerStatus)) func(*ObservedAgent) {
		return func(a *ObservedAgent) {
			a.Raft.HadLeader, a.Raft.LastTerm = true, 9
			a.Earlier = new(*a.Raft)
			change(a.Earlier)
		}
	}
	steady := func() *Cluster { return healthy().with(looked(func(*consulapi.ServerStatus) {}), 0, 1, 2) }
	behind := func(a *ObservedAgent) { a.Raft.LastIndex, a.Earlier.LastIndex = 30, 30 }
	unread := func(a *ObservedAgent) { a.NoRead = consulapi.ErrNoAnswer }
	room := func(free uint64) func(*ObservedAgent) {
		return func(a *ObservedAgent) {
			a.Settings = settings("server = true")
			a.Settings.Disk.V.Room = machine.Room{Free: free, Total: 1 << 33}
		}
	}
	federated := func(hcl string, wan WAN) *Cluster {
		return steady().and(func(c *Cluster) { c.Agents[0].Settings, c.WAN = settings(hcl), wan })
	}
	home, abroad := Member{Datacenter: "dc1", Alive: true}, Member{Name: "far.dc2", Datacenter: "dc2", Addr: address(9, 8302)}
	judgeClusters(t, []example{
		{"steady", steady(), finding.StatusOK, "", nil},
		{"a follower catches up", steady().with(func(a *ObservedAgent) { a.Raft.LastIndex, a.Earlier.LastIndex = 30, 20 }, 2), finding.StatusOK, "", nil},
		{"no follower can write", steady().with(behind, 1, 2), fail, finding.NoFaultTolerance, []string{"no write can be committed"}},
		{"one election", healthy().with(looked(func(s *consulapi.ServerStatus) { s.Leader = address(1, 8300) }), 0), fail, finding.LeaderUnsteady, []string{"One election is no fault"}},
		{"many", healthy().with(looked(func(s *consulapi.ServerStatus) { s.LastTerm = 4 }), 1), fail, finding.LeaderUnsteady, []string{"5 times", "failed to establish leadership"}},
		{"the leader serves no read", steady().with(unread, 0, 1, 2), fail, finding.LeaderUnsteady, []string{"s0 is named as the leader"}},
		{"a follower passes none on", steady().with(unread, 2), fail, finding.RPCBlocked, []string{"s2 (10.0.0.2) cannot pass requests"}},
		{"room enough", steady().with(room(500<<20), 0), finding.StatusOK, "", nil},
		{"little room", steady().with(room(100<<20), 0), warn, finding.DiskFull, []string{"nearly full"}},
		{"room comes before a copy", steady().with(room(0), 0).with(leaderless, 0, 1, 2), fail, finding.DiskFull, []string{"1. On s0 (10.0.0.0): free or add space", "2. On s0 (10.0.0.0): keep a copy"}},
		{"no room", steady().with(room(0), 0), fail, finding.DiskFull, []string{"is full"}},

		{"nobody reaches us", steady().with(func(a *ObservedAgent) { a.Route.NotFrom = []string{"s1", "s2"} }, 0), fail, finding.Unreachable, []string{"s1 and s2 cannot reach s0"}},
		{"one does not", steady().with(func(a *ObservedAgent) { a.Route = Route{From: []string{"s1"}, NotFrom: []string{"s2"}} }, 0), warn, finding.Unreachable, nil},
		{"a wrong address", steady().with(func(a *ObservedAgent) { silent(Unreachable)(a); a.Route.RunsAt = address(7, 8301) }, 2), fail, finding.Unreachable, []string{"s2 runs at 10.0.0.7"}},
		{"a client's", steady().and(func(c *Cluster) {
			c.CutOff = []ObservedAgent{{Member: Member{Name: "web", Addr: address(50, 8301)}, Reach: Unreachable, Route: Route{NotFrom: []string{"s1"}}}}
		}), warn, finding.Unreachable, []string{"s1 and s0 cannot reach the client web"}},
		{"a closed RPC port", steady().with(func(a *ObservedAgent) { a.Raft, a.NoRaft = nil, consulapi.ErrClosed }, 2), fail, finding.RPCBlocked, []string{"s0 reaches s2 (10.0.0.2) by gossip"}},

		{"a datacenter has failed", federated("", WAN{Servers: []Member{home, abroad}}), warn, finding.WANCut, []string{"datacenter dc2"}},
		{"and is forgotten", federated("", WAN{Servers: []Member{home}, Peers: []WANPeer{{Addr: abroad.Addr, Reach: Unreachable}}}), warn, finding.WANCut, []string{"10.0.0.9:8302"}},
		{"no such primary", federated(`primary_datacenter = "dc3"`, WAN{Servers: []Member{home}}), warn, finding.PrimaryUnknown, nil},
		{"we are the primary", federated(`primary_datacenter = "DC1"`, WAN{Servers: []Member{home}}), finding.StatusOK, "", nil},
	})
}

// TestOneRuleForEveryCommand same rule names the same fault from files, before a start, and beside a running agent.
func TestOneRuleForEveryCommand(t *testing.T) {
	for _, stage := range []Stage{Files, QuickLook, DryRun, Running} {
		c := servers(3).meet(0, 1, 2).with(func(a *ObservedAgent) { a.Expect = 5 }, 2).and(func(c *Cluster) { c.Stage = stage })
		if conclusions := Judge(*c); len(conclusions) == 0 || conclusions[0].Code != finding.ExpectMismatch || conclusions[0].Odd[0].Name != "s2" {
			t.Errorf("stage %d gives %v", stage, conclusions)
		}
	}
}
