package voters

import (
	"context"
	"fmt"
	"net/netip"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/election"
)

func serfAddr(host byte) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, 0, host}), 8301)
}

func raftAddr(host byte) netip.AddrPort { return netip.AddrPortFrom(serfAddr(host).Addr(), 8300) }

func voter(host byte) election.Server {
	log := &election.Log{Last: election.Position{Term: 1, Index: 10}}
	for host := range byte(3) {
		log.Voters = append(log.Voters, election.Voter{ID: fmt.Sprint(host + 1), Addr: raftAddr(host + 1)})
	}
	return election.Server{ID: fmt.Sprint(host), Addr: raftAddr(host), Log: log}
}

// network stands in for the other hosts. An address that it does not know refuses.
type network struct {
	mu      sync.Mutex
	servers map[netip.AddrPort]election.Server
	silent  netip.AddrPort
	frozen  netip.AddrPort
	asked   int
}

func (n *network) ask(ctx context.Context, t target, connected func()) answer {
	if t.serf == n.frozen {
		connected()
		process.Sleep(ctx, askTime)
		return answer{timedOut: true}
	}
	if t.serf == n.silent {
		process.Sleep(ctx, askTime)
		return answer{}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.asked++
	if server, found := n.servers[t.serf]; found {
		return answer{server: &election.Found{Server: server}}
	}
	return answer{}
}

func (n *network) set(servers ...election.Server) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.asked = 0
	n.servers = map[netip.AddrPort]election.Server{}
	for _, server := range servers {
		n.servers[netip.AddrPortFrom(server.Addr.Addr(), 8301)] = server
	}
}

// watchFrom watches as self, which is on the host 10.0.0.1.
func watchFrom(t *testing.T, self election.Server, n *network) *Watch {
	t.Helper()
	request := agent.Request{Command: []string{"-data-dir=/data", "-server", "-bootstrap-expect=3"}}
	facts, err := onhost.ReadFacts(machinetest.New(nil), request)
	if err != nil {
		t.Fatal(err)
	}
	w := NewWatch(agent.Decide(facts), self)
	w.ask = n.ask
	go w.Run(t.Context())
	synctest.Wait()
	return w
}

func after(d time.Duration, w *Watch) election.View {
	time.Sleep(d)
	synctest.Wait()
	return w.View()
}

func TestASilentAddressHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{silent: serfAddr(3)}
		n.set(voter(2))
		w := watchFrom(t, voter(1), n)
		if view := w.View(); len(view.Others) != 1 || view.Unheard != 1 {
			t.Errorf("at once, the view is %+v", view)
		}
		if view := after(askTime, w); view.Unheard != 0 || view.Vacant != 1 {
			t.Errorf("later, the view is %+v", view)
		}
	})
}

func TestAnEmptyServerOutwaitsOneThatIsSlowToAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchFrom(t, election.Server{Addr: raftAddr(1)}, &network{frozen: serfAddr(2)})
		w.SetListed([]netip.AddrPort{serfAddr(2)})
		for second := 1; second <= 11; second++ {
			if waits := election.Decide(after(time.Second, w)).Waits(); waits != (second < 10) {
				t.Errorf("after %d s it waits: %v", second, waits)
			}
		}
	})
}

func TestAnIDThatIsSettledLateHoldsItsVotersPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		older := voter(2)
		older.Runs = true
		older.Log.Voters[0].Addr = raftAddr(9)
		n := &network{}
		n.set(older)
		w := watchFrom(t, election.Server{ID: "derived", Addr: raftAddr(1)}, n)
		w.SetListed([]netip.AddrPort{serfAddr(2)})
		if d := election.Decide(after(2*time.Second, w)); d.Waits() {
			t.Errorf("with no voter's ID or address, it is %v", d)
		}
		w.SetID(older.Log.Voters[0].ID)
		if d := election.Decide(w.View()); d.Reason != election.VotersAway {
			t.Errorf("with a voter's ID, the decision is %+v", d)
		}
	})
}

func TestAnEmptyServerStillWaitsWhenItsEntriesTurnToANewCluster(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// No log names its new address, so only the entries have led there.
		moved := voter(2)
		moved.Addr = raftAddr(7)
		moved.Runs = true
		n := &network{}
		n.set(moved, election.Server{Addr: raftAddr(8)}, election.Server{Addr: raftAddr(9)})
		w := watchFrom(t, election.Server{Addr: raftAddr(1)}, n)
		for _, listed := range [][]netip.AddrPort{{serfAddr(7)}, {serfAddr(8), serfAddr(9)}} {
			w.SetListed(listed)
			if d := election.Decide(after(2*rememberFor, w)); d.Reason != election.VotersAway {
				t.Errorf("with the entries %v, the decision is %+v", listed, d)
			}
		}
		n.set(election.Server{Addr: raftAddr(8)}, election.Server{Addr: raftAddr(9)})
		if d := election.Decide(after(2*rememberFor, w)); d.Waits() {
			t.Errorf("with that log gone, it is still %v", d)
		}
	})
}

func TestAServerThatVanishesCountsAsStarting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{}
		n.set(election.Server{Addr: raftAddr(2)})
		w := watchFrom(t, voter(1), n)
		if view := after(time.Second, w); election.Decide(view).Waits() {
			t.Errorf("an empty server that only waits holds a voter back: %+v", view)
		}
		n.set()
		if view := after(time.Second, w); !election.Decide(view).Holds() {
			t.Errorf("an empty server between its gate and Consul is not counted: %+v", view)
		}
		if view := after(rememberFor, w); len(view.Others) != 0 {
			t.Errorf("it is never forgotten: %+v", view)
		}
	})
}

func TestAnEmptyServerAsksTheVotersThatItLearnsOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := &network{}
		n.set(voter(2), voter(3))
		w := watchFrom(t, election.Server{Addr: raftAddr(1)}, n)
		w.SetListed([]netip.AddrPort{serfAddr(2)})
		if view := after(0, w); len(view.Others) != 2 {
			t.Errorf("the view is %+v", view)
		}
	})
}

func TestTheServersAreAskedLessBesideALeader(t *testing.T) {
	leader := voter(2)
	leader.Runs = true
	leader.Leads = true
	for name, c := range map[string]struct {
		other       election.Server
		least, most int
	}{
		"with no leader": {voter(2), 200, 250},
		"with a leader":  {leader, 50, 62},
	} {
		synctest.Test(t, func(t *testing.T) {
			n := &network{}
			n.set(c.other)
			w := watchFrom(t, voter(1), n)
			after(10*time.Second, w)
			n.set(c.other)
			after(time.Minute, w)
			if n.asked < c.least || n.asked > c.most {
				t.Errorf("%s, two addresses get %d questions a minute", name, n.asked)
			}
		})
	}
}

// Once it runs, only those IDs show that it is the voter that had another address.
func TestTheIDsThatAServerToldAreKeptWhileItsLogIsTheSame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		survivor := voter(3)
		survivor.Addr = raftAddr(9)
		empty := election.Server{Addr: raftAddr(2)}
		n := &network{}
		n.set(survivor, empty)
		w := watchFrom(t, election.Server{Addr: raftAddr(1)}, n)
		w.SetListed([]netip.AddrPort{serfAddr(2), serfAddr(9)})
		after(time.Second, w)

		runsWith := func(last election.Position) election.Reason {
			running := survivor
			running.Runs = true
			running.Log = &election.Log{Last: last, Voters: []election.Voter{{Addr: raftAddr(1)}, {Addr: raftAddr(2)}, {Addr: raftAddr(3)}}}
			n.set(running, empty)
			return election.Decide(after(2*time.Second, w)).Reason
		}
		if reason := runsWith(survivor.Log.Last); reason != election.MayStart {
			t.Errorf("with the same log, the reason is %d", reason)
		}
		if reason := runsWith(election.Position{Term: 2, Index: 11}); reason != election.VotersAway {
			t.Errorf("with a newer log, the reason is %d", reason)
		}
	})
}
