//go:build linux

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"
)

// tool runs consul-init beside the node's agent.
func (n *node) tool(env []string, args ...string) *node {
	return n.beside(append(env, "TMPDIR="+n.Dir)...).start(append([]string{tools.ConsulInit}, args...)...)
}

// A busy test machine needs longer than the default.
const probeTimeout = "--timeout=20s"

func TestWaitHoldsAWorkloadUntilThereIsALeader(t *testing.T) {
	w := newWorld(t)
	client := w.client("worker-1", "-retry-interval=1s")
	waiter := client.tool(nil, "wait", "--", "sh", "-c", "echo started as $$; exit 7").logs("does not answer")
	client.tool(nil, "wait", "--timeout=300ms").exits(69, "no leader within", "CONSUL_HTTP_ADDR")
	client.tool(nil, "probe").exits(1, "does not answer")
	client.plain()
	waiter.logs("No known Consul servers")
	stopped := client.tool(nil, "wait").logs("waiting for a leader")
	stopped.Signal(syscall.SIGTERM)
	stopped.exits(143)
	w.soleServer()
	waiter.exits(7, fmt.Sprint("started as ", waiter.PID()))
}

func TestProbeGraceIsJudgedByTime(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun)
	n, state := servers[0], servers[0].path("state")
	probe := func() *node { return n.tool(nil, "probe", probeTimeout, "--grace=1h", "--state-file="+state) }
	probe().exits(0)
	n.tool(nil, "probe", probeTimeout, "--grace=1h").exits(0)
	each(servers[1:], (*node).Kill)
	w.until("the leader is lost", func() error {
		if lost := n.tool(nil, "probe", probeTimeout); w.exitCode(lost.Process) != 1 || !lost.Logged("knows no leader") {
			return fmt.Errorf("not yet: %s", lost.Output())
		}
		return nil
	})
	n.tool(nil, "probe", probeTimeout, "--grace=1h").exits(0, "within the grace period")
	lastSeen := time.Now().Add(-59 * time.Minute).Truncate(time.Second)
	must(t, os.Chtimes(state, lastSeen, lastSeen))
	for range 20 {
		probe().exits(0, "within the grace period")
	}
	if info, err := os.Stat(state); err != nil || !info.ModTime().Equal(lastSeen) {
		t.Fatalf("extra calls moved the time (%v)", err)
	}
	must(t, os.Chtimes(state, lastSeen, lastSeen.Add(-2*time.Minute)))
	probe().exits(1, "knows no leader")
	must(t, os.Remove(state))
	probe().exits(1, "knows no leader")
}

func TestProbeAndLeaveEndWhenTheAgentHangs(t *testing.T) {
	w := newWorld(t)
	n := w.node("worker-1").plain().up()
	n.Signal(syscall.SIGSTOP)
	n.tool(nil, "probe").exits(1, "no answer in time")
	n.tool(nil, "leave", "--timeout=500ms").exits(69, "did not leave within 500ms")
	n.tool(nil, "leave", "--timeout=500ms", "--server").exits(69, "did not leave within 500ms")
	n.tool(nil, "wait", "--timeout=500ms").exits(69, "no answer in time")
}

// Consul sometimes exits before its reply is out. Here that is injected every time.
func TestLeaveWhenTheReplyIsLost(t *testing.T) {
	w := newWorld(t)
	for _, exits := range []bool{true, false} {
		n := w.bare("agent")
		listener := n.listen(8500)
		go func() {
			_ = http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
				if exits {
					listener.Close()
				}
				panic(http.ErrAbortHandler)
			}))
		}()
		if exits {
			n.tool(nil, "leave", "--server").exits(0, "has left")
		} else {
			n.tool(nil, "leave", "--server", "--timeout=1s").exits(69, "did not leave")
		}
	}
}

func TestLifecycleWithACLsAndTLS(t *testing.T) {
	w := newWorld(t)
	s := w.secured()
	server, client := s.server(), w.client("worker-1", s.args(managementToken)...).run()
	env := s.env(managementToken)
	client.tool(env, "wait").exits(0, "has a leader")
	s.ready(client)
	client.tool(env, "probe", probeTimeout).exits(0)
	client.tool(append(s.env(""), "CONSUL_CACERT="), "probe", probeTimeout).exits(1, "CONSUL_CACERT")
	client.tool(append(s.env(""), "CONSUL_CACERT=/nowhere"), "wait").exits(78, "/nowhere", "CONSUL_CACERT")
	if denied := client.tool(s.env(someID), "leave").exits(78, "denies the token", "agent:write"); denied.Logged(someID) {
		t.Error("the token is shown")
	}

	// With no token, --voter reads the server's files. Where it cannot, it names what it lacks.
	w.ends(0, func() *node { return client.voterProbe(s.env("")) })
	for _, token := range []string{managementToken, "", someID} {
		w.ends(0, func() *node { return server.tool(s.env(token), "probe", "--voter", probeTimeout) })
	}
	log := server.path("data/raft/raft.db")
	must(t, os.Rename(log, log+".hidden"))
	server.tool(s.env(""), "probe", "--voter", probeTimeout).exits(1, "operator:read", "CONSUL_HTTP_TOKEN", "no raft log")
	w.ends(0, func() *node { return server.tool(s.env(""), "doctor") }, "could not check which servers vote", "operator:read")
	must(t, os.Rename(log+".hidden", log))

	server.tool(env, "leave").exits(0, "stays a voter")
	fromFile := append(s.env(""), "CONSUL_HTTP_TOKEN_FILE="+client.write("token", managementToken+"\n"))
	client.tool(fromFile, "leave", "--timeout=1m").exits(0, "has left")
	client.exits(0)
	server.logs("EventMemberLeave: worker-1")
	if !server.Running() {
		t.Fatal("the server left without --server")
	}
	server.tool(env, "leave", "--server", "--timeout=1m").exits(0, "has left")
	server.exits(0)
}
