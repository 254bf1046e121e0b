//go:build linux

package gate

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestClientOutlastsTheGateOfTheServerThatItJoinsOnce(t *testing.T) {
	w := e2e.NewWorld(t)
	seed := w.Client("server-0", "-server", "-bootstrap")
	client := w.Node("worker-1", "-join="+seed.Addr.String())
	client.Plain().Exits(1)
	client.Run().WaitLog("waiting for a peer to answer")
	w.WaitHealthy(seed.Plain(), client)
}

func TestServerThatTheOthersJoinOnceDoesNotWait(t *testing.T) {
	w := e2e.NewWorld(t)
	seed := w.Client("server-0", "-server", "-bootstrap-expect=3")
	seed.Args = append(seed.Args, "-join="+seed.Addr.String())
	if seed.Run().WaitUp().Logged("waiting for peers") {
		t.Error("it waited")
	}
	// Only the follow-up can bring in servers that join nobody.
	others := []*e2e.Node{
		w.Node("server-1", "-server", "-bootstrap-expect=3").Plain(),
		w.Node("server-2", "-server", "-bootstrap-expect=3").Plain(),
	}
	w.Publish(seed)
	seed.WaitLog("Join cluster completed")
	w.Publish(others...)
	w.WaitHealthy(append(others, seed)...)
}

func TestWorkingJoinBesideARetiredName(t *testing.T) {
	e2e.BothWays(t, func(w *e2e.World, start func(*e2e.Node)) {
		server := w.SoleServer()
		args := []string{"-join=" + server.Addr.String(), "-retry-join=retired"}
		all := []*e2e.Node{
			w.Node("worker-1", args...), w.Node("server-1", append(args, "-server", "-bootstrap-expect=3")...),
		}
		for _, n := range all {
			start(n)
		}
		w.WaitJoined(append(all, server)...)
	})
}
