//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

func TestASteadyStreakOfDeadAddresses(t *testing.T) {
	w := newWorld(t)
	servers, gone, alsoGone := w.servers(), w.bare("gone"), w.bare("also-gone")
	must(t, gone.Unplug())
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		return rig.Records(service+rig.Domain, q.From, gone.Addr, alsoGone.Addr)(q)
	})
	each(servers, underRun)
	each(servers, func(n *node) { n.logs("peers are steady").logs("Synced with") })
	w.publish(servers...)
	w.healthy(servers...)
}

func TestLiteralAddressesOnANetworkThatComesUpLate(t *testing.T) {
	w := newWorld(t)
	var servers []*node
	for i := range 3 {
		servers = append(servers, w.node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3"))
	}
	each(servers, func(n *node) {
		each(servers, func(peer *node) { n.args = append(n.args, "-retry-join="+peer.Addr.String()) })
	})
	for _, when := range []string{"new", "after a power cut"} {
		t.Log(when)
		each(servers, func(n *node) { must(t, n.Drop(rig.Filter{})) })
		each(servers, underRun)
		each(servers, func(n *node) { n.logs("Synced with") })
		each(servers, func(n *node) { must(t, n.DropNothing()) })
		w.healthy(servers...)
		each(servers, func(n *node) { n.Kill() })
	}
}

func TestPrepareWhileEachServerSeesOnlyItself(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers, func(n *node) { n.prepare() })
	late := time.After(25 * time.Second)
	servers[0].exits(0).plain("-config-file=" + servers[0].out())
	<-late
	each(servers[1:], (*node).stillAtTheGate)
	w.publish(servers...)
	each(servers[1:], func(n *node) { n.exits(0).plain("-config-file=" + n.out()) })
	w.healthy(servers...)
}

func TestALateNameThatPointsBrieflyAtAnotherKey(t *testing.T) {
	w := newWorld(t)
	servers, neighbour := w.servers("-encrypt="+rig.NewKey(32)), w.neighbour("-encrypt="+rig.NewKey(32))
	each(servers, underRun)
	const longerThanTheHold = 22 * time.Second
	time.Sleep(longerThanTheHold)
	w.publish(neighbour)
	each(servers, func(n *node) { n.logs("disagrees on the key") })
	w.publish(servers...)
	w.healthy(servers...)
}

func TestOneGoodLookupIsEnoughAmongWaitingServers(t *testing.T) {
	w := newWorld(t)
	servers := w.servers("-encrypt=" + rig.NewKey(32))
	each(servers[1:], func(n *node) { n.run().logs("peers missing") })
	until := sync.OnceValue(func() time.Time { return time.Now().Add(300 * time.Millisecond) })
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From == servers[0].Addr && time.Now().Before(until()) {
			return listing(servers...)(q)
		}
		return rig.Reply{}
	})
	servers[0].run()
	w.healthy(servers...)
	each(servers, func(n *node) { n.logs("a peer of this cluster has answered") })
}

func TestAClientThatListsItselfIsFollowedUp(t *testing.T) {
	w := newWorld(t)
	server, client := w.soleServer(), w.client("client")
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	client.run("--timeout=1s").logs("Synced with")
	w.publish(server, client)
	w.healthy(server, client)
	client.followUpEnds()
}

func TestAFollowUpEndsWithAnAgentThatNobodyReaps(t *testing.T) {
	w := newWorld(t)
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	n := w.servers()[0]
	n.start(append([]string{"sh", "-c", `"$@" & echo $! > pid; exec sleep 600`, "sh"}, n.wrapped("run", "--timeout=1s")...)...).up()
	pid, err := strconv.Atoi(strings.TrimSpace(n.read("pid")))
	if must(t, err); n.followUp() == "" {
		t.Fatal("there is no follow-up")
	}
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	n.followUpEnds()
	if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); !strings.Contains(string(stat), ") Z ") {
		t.Errorf("the agent is no zombie: %s", stat)
	}
}

func TestAFollowUpAsksEverMoreSeldom(t *testing.T) {
	w := newWorld(t)
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	n := w.servers("-log-level=debug")[0].run("--timeout=1s").up()
	pulls := func() int { return strings.Count(n.Output(), "Stream connection from") }
	w.until("it has pulled the members ten times", func() error {
		if pulls() < 10 {
			return errors.New("not yet")
		}
		return nil
	})
	before := pulls()
	if time.Sleep(7 * time.Second); pulls()-before > 2 {
		t.Errorf("%d more pulls in 7 s", pulls()-before)
	}
}

// acceptsAndSaysNothing puts a program that is no agent on the serf port.
func (n *node) acceptsAndSaysNothing() {
	n.w.t.Helper()
	must(n.w.t, n.Do(func() error {
		listener, err := net.Listen("tcp", ":8301")
		if err == nil {
			n.w.t.Cleanup(func() { listener.Close() })
		}
		return err
	}))
}
