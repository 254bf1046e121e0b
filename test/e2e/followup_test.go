//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/rig"
)

// Plain Consul stays split here: see TestOnlySelfSplitsPlainConsul.
func TestFollowUpJoinsServersThatStartedAlone(t *testing.T) {
	w := newWorld(t)
	key := rig.NewKey(32)
	servers := w.servers("-encrypt=" + key)
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers, underRun)
	each(servers, func(n *node) { n.logs("Synced with") })
	for _, n := range servers {
		helper := n.followUp()
		if helper == "" || strings.Contains(n.read(helper+"/cmdline")+n.read(helper+"/environ"), key) {
			t.Fatalf("%s has no follow-up, or it shows the key", n.Name)
		}
		if n.argv()[0] != tools.Consul || strings.Contains(n.read(helper+"/status"), fmt.Sprintf("PPid:\t%d\n", n.PID())) {
			t.Errorf("%s is not Consul, or has the follow-up as its child", n.Name)
		}
	}
	// Consul's own join would refuse each of these.
	otherDC, twinID := w.node("other-dc", "-encrypt="+key, "-datacenter=dc2").plain(), w.node("twin", "-encrypt="+key, "-node-id="+servers[0].id()).plain()
	otherDC.up()
	twinID.up()
	w.DNS.Serve(func(q rig.Query) rig.Reply {
		if q.From == servers[0].Addr {
			return listing(otherDC, twinID)(q)
		}
		return rig.OnlySelf(service + rig.Domain)(q)
	})
	servers[0].logs("it is in the datacenter").logs("the same node ID")
	if otherDC.Logged("server-0") || twinID.Logged("server-0") {
		t.Error("a peer that Consul would refuse was told of the agent")
	}

	w.publish(servers...)
	w.healthy(servers...)
	each(servers, func(n *node) { n.logs("knows enough servers").followUpEnds() })
}

func TestFollowUpBringsBackAServerThatLeft(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun, "-hcl=leave_on_terminate = true")
	servers[0].stop()
	// At its old address, the others' gossip would open its gate.
	servers[0] = servers[0].moved()
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	servers[0].run().logs("a follow-up will join it").logs("Synced with")
	w.publish(servers...)
	w.healthy(servers...)
}

// behindHangingName returns a client whose first entry takes Consul most of a minute to give up.
func (w *world) behindHangingName() *node {
	return w.node("web", "-retry-join=hangs", "-retry-join="+service)
}

func hangingBeside(zone rig.Zone) rig.Zone {
	return func(q rig.Query) rig.Reply {
		if strings.HasPrefix(q.Name, "hangs.") {
			return rig.Silent(q)
		}
		return zone(q)
	}
}

func (n *node) joinsDuringTheLookup(server *node) {
	n.w.t.Helper()
	if n.w.joined(server, n); n.Logged("Failed to resolve hangs") {
		n.w.t.Error("the agent joined only after Consul had given the name up")
	}
}

func TestAPeerThatWasMetIsJoinedBeforeANameThatHangs(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	w.DNS.Serve(hangingBeside(listing(server)))
	w.behindHangingName().run("--follow-up=off").joinsDuringTheLookup(server)
}

func TestFollowUpJoinsAClientWhoseLookupHangs(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	w.DNS.Serve(hangingBeside(listing()))
	client := w.behindHangingName().run("--timeout=1s").logs("a follow-up will join it").up()
	w.DNS.Serve(hangingBeside(listing(server)))
	client.joinsDuringTheLookup(server)
	client.followUpEnds()
}

func TestFollowUpJoinsAgainUntilAReservedNameIsFree(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	client := w.client("web").plain()
	w.joined(server, client)
	client = client.moved()
	must(t, os.RemoveAll(client.data))
	server.logs("EventMemberFailed: web")
	w.DNS.Serve(listing())
	client.run("--timeout=1s").up()
	w.publish(server)
	server.logs("Conflicting address for web")
	w.joined(server, client)
	client.followUpEnds()
	if joins := strings.Count(client.Output(), server.Addr.String()+":8301"); joins < 5 {
		t.Errorf("the agent was joined %d times while its name was reserved", joins)
	}
}

func TestFollowUpEndsWithTheAgentAndCanBeTurnedOff(t *testing.T) {
	w := newWorld(t)
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	n := w.servers()[0]
	lock := n.write("wrapper.lock", "")
	n.start(append([]string{"flock", "--no-fork", lock}, n.wrapped("run", "--timeout=1s")...)...).up()
	held, _ := filepath.Glob(n.followUp() + "/fd/*")
	if len(held) == 0 {
		t.Fatal("there is no follow-up")
	}
	for _, fd := range held {
		if target, _ := os.Readlink(fd); target == lock {
			t.Error("the follow-up holds the agent's lock")
		}
	}
	n.Signal(syscall.SIGKILL)
	n.followUpEnds()
	w.exitCode(n.Process)
	if n.run("--timeout=1s", "--follow-up=off").up().followUp() != "" {
		t.Error("there is a follow-up")
	}
}

// followUp returns the /proc directory of the follow-up in the agent's process group, if any.
func (n *node) followUp() string {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		cmdline, _ := os.ReadFile(dir + "/cmdline")
		if group, _ := syscall.Getpgid(pid); group == n.PID() && strings.HasPrefix(string(cmdline), "consul-init\x00follow-up") {
			return dir
		}
	}
	return ""
}

func (n *node) followUpEnds() {
	n.w.t.Helper()
	n.w.until("the follow-up has ended", func() error {
		if dir := n.followUp(); dir != "" {
			return errors.New(dir + " is still there")
		}
		return nil
	})
}
