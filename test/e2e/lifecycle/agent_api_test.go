//go:build linux

package lifecycle

import (
	"os"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestLifecycleWithACLsAndTLS(t *testing.T) {
	w := e2e.NewWorld(t)
	s := w.Secured()
	server := s.Server()
	client := w.Client("worker-1", s.Args(e2e.ManagementToken)...).Run()
	env := s.Env(e2e.ManagementToken)
	client.Tool(env, "wait").Exits(0, "has a leader")
	s.Ready(client)
	client.Tool(env, "probe", e2e.ProbeTimeout).Exits(0)
	client.Tool(append(s.Env(""), "CONSUL_CACERT="), "probe", e2e.ProbeTimeout).Exits(1, "CONSUL_CACERT")
	client.Tool(append(s.Env(""), "CONSUL_CACERT=/nowhere"), "wait").Exits(78, "/nowhere", "CONSUL_CACERT")
	denied := client.Tool(s.Env(e2e.SomeID), "leave").Exits(78, "denies the token", "agent:write")
	if denied.Logged(e2e.SomeID) {
		t.Error("the token is shown")
	}

	// With no token, --voter reads the server's files. Where it cannot, it names what it lacks.
	w.RepeatUntil(0, func() *e2e.Node { return voterProbe(client, s.Env("")) })
	for _, token := range []string{e2e.ManagementToken, "", e2e.SomeID} {
		w.RepeatUntil(0, func() *e2e.Node { return server.Tool(s.Env(token), "probe", "--voter", e2e.ProbeTimeout) })
	}
	log := server.Path("data/raft/raft.db")
	e2e.Must(t, os.Rename(log, log+".hidden"))
	server.Tool(s.Env(""), "probe", "--voter", e2e.ProbeTimeout).
		Exits(1, "operator:read", "CONSUL_HTTP_TOKEN", "no raft log")
	w.RepeatUntil(0, func() *e2e.Node {
		return server.Tool(s.Env(""), "doctor")
	}, "could not check which servers vote", "operator:read")
	e2e.Must(t, os.Rename(log+".hidden", log))

	server.Tool(env, "leave").Exits(0, "stays a voter")
	fromFile := append(s.Env(""), "CONSUL_HTTP_TOKEN_FILE="+client.WriteFile("token", e2e.ManagementToken+"\n"))
	client.Tool(fromFile, "leave", "--timeout=1m").Exits(0, "has left")
	client.Exits(0)
	server.WaitLog("EventMemberLeave: worker-1")
	if !server.Running() {
		t.Fatal("the server left without --server")
	}
	server.Tool(env, "leave", "--server", "--timeout=1m").Exits(0, "has left")
	server.Exits(0)
}

func TestProbeAndWaitFindTheAgentsPort(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("server-0", "-server", "-bootstrap", "-http-port=9500").Plain().WaitUp()
	n.Tool(nil, "wait", "--timeout=80s").Exits(0)
	w.RepeatUntil(0, func() *e2e.Node { return n.Tool(nil, "probe", "--voter", e2e.ProbeTimeout) })
}

func TestProbeAndLeaveEndWhenTheAgentHangs(t *testing.T) {
	w := e2e.NewWorld(t)
	n := w.Node("worker-1").Plain().WaitUp()
	n.Signal(syscall.SIGSTOP)
	n.Tool(nil, "probe").Exits(1, "no answer in time")
	n.Tool(nil, "leave", "--timeout=500ms").Exits(69, "did not leave within 500ms")
	n.Tool(nil, "leave", "--timeout=500ms", "--server").Exits(69, "did not leave within 500ms")
	n.Tool(nil, "wait", "--timeout=500ms").Exits(69, "no answer in time")
}
