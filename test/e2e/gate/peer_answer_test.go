//go:build linux

package gate

import (
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

func TestSlowStreakEndsOnceAPeerAnswers(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	w.DNS.Serve(e2e.Delayed(3*time.Second, e2e.Listing(server)))
	// Ten such rounds would outlast the client's 20 s.
	w.Node("worker-1", "-retry-join="+e2e.Service+rig.Domain+".").Prepare().Exits(0).WaitLog(e2e.PeerAnswered)
	w.Client("worker-2").DrawsNoWarning()
}

func TestSlowStreakEndsOnceALatePeerIsUp(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.Node("server-0", "-server", "-bootstrap")
	w.DNS.Serve(e2e.Delayed(3*time.Second, e2e.Listing(server)))
	client := w.Client("worker-1").Prepare().WaitLog("peers resolve")
	server.Plain()
	client.Exits(0).WaitLog(e2e.PeerAnswered)
}

func TestClientWhoseNameAnswersOnlyOnce(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		server := w.SoleServer()
		var given atomic.Bool
		w.DNS.Serve(func(q rig.Query) rig.Reply {
			reply := e2e.Listing(server)(q)
			if q.Type == dns.TypeA && len(reply.Addrs) > 0 && !given.Swap(true) {
				return reply
			}
			return e2e.Listing()(q)
		})
		client := w.Client("worker-1")
		start(client)
		w.WaitHealthy(server, client)
		if client.Logged("consul-init:") && !client.Logged(e2e.PeerAnswered) {
			w.T.Error("it sat the wait out")
		}
	})
}

func TestLastNewServerBehindFlappingDNSStartsOnceAPeerAnswers(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	w.Publish(servers...)
	for _, n := range servers[:2] {
		n.Plain().WaitUp()
	}
	var answers atomic.Int32
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From == servers[2].Addr && q.Type == dns.TypeA && answers.Add(1)%4 == 0 {
			return e2e.Listing()(q)
		}
		return e2e.Listing(servers...)(q)
	})
	servers[2].Run().WaitLog("streak broken").WaitLog(e2e.PeerAnswered)
	w.WaitHealthy(servers...)
}

func TestOneGoodLookupIsEnoughAmongWaitingServers(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers("-encrypt=" + rig.NewKey(32))
	for _, n := range servers[1:] {
		n.Run().WaitLog("peers missing")
	}
	until := sync.OnceValue(func() time.Time { return time.Now().Add(300 * time.Millisecond) })
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From == servers[0].Addr && time.Now().Before(until()) {
			return e2e.Listing(servers...)(q)
		}
		return rig.Reply{}
	})
	servers[0].Run()
	w.WaitHealthy(servers...)
	for _, n := range servers {
		n.WaitLog("a peer of this cluster has answered")
	}
}

func TestACallerThatIsOfNoUseDoesNotEndTheListening(t *testing.T) {
	w := e2e.NewWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	server := w.SoleServer(key)
	w.SoleServer("-encrypt=" + rig.NewKey(32))
	client := w.Client("worker-1", key).Run().WaitLog("looking again")
	// It gossips on another port, so it cannot be called back.
	elsewhere := w.Node("elsewhere", key, "-serf-lan-port=9301", "-retry-join="+client.Addr.String()+":8301",
		"-retry-interval=200ms").Plain()
	w.Until("it has called", func() error {
		output := elsewhere.Output()
		if !strings.Contains(output, "EOF") && !strings.Contains(output, "connection reset") {
			return errors.New("not yet")
		}
		return nil
	})
	elsewhere.Kill()
	w.Until("the server gets through", func() error { return server.API().Agent().Join(client.Addr.String(), false) })
	w.WaitHealthy(server, client)
}

func TestAnOpenPortOrACallIsNoProof(t *testing.T) {
	w := e2e.NewWorld(t)
	voter := w.StoppedWithData()[0]
	decoy := w.Bare("decoy")
	acceptsAndSaysNothing(decoy)
	// The name flaps, so that only proof could open this gate.
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From != voter.Addr {
			return e2e.Listing(voter)(q)
		}
		if time.Now().UnixMilli()/200%2 == 0 {
			return e2e.Listing(decoy)(q)
		}
		return rig.Reply{}
	})
	voter.Run("--on-timeout=fail", "--timeout=6s", "--streak=40").WaitLog("peers resolve")
	w.Client("elsewhere").Check()
	voter.Exits(69)
}

// acceptsAndSaysNothing puts a program that is no agent on the serf port.
func acceptsAndSaysNothing(n *e2e.Node) {
	n.T.Helper()
	e2e.Must(n.T, n.Do(func() error {
		listener, err := net.Listen("tcp", ":8301")
		if err == nil {
			n.T.Cleanup(func() { listener.Close() })
		}
		return err
	}))
}

func TestPeerOfAnotherDatacenterIsNoPeer(t *testing.T) {
	w := e2e.NewWorld(t)
	key := "-encrypt=" + rig.NewKey(32)
	server := w.SoleServer(key, "-datacenter=dc2")
	theirs := w.Client("web", key, "-datacenter=dc2").Plain()
	w.WaitHealthy(server, theirs)
	id := theirs.ID()
	theirs.Kill()
	ours := w.Client("web", key, "-server")
	report, printed := ours.Check()
	if len(report.Config.RetryJoin) > 0 || strings.Contains(printed, "handover") || strings.Contains(printed, id) {
		t.Errorf("it makes use of the other datacenter:\n%s", printed)
	}
}
