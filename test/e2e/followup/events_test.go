//go:build linux

package followup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/rig"
)

// eventLog holds what was given to an agent's own event watch.
type eventLog struct{ *e2e.Node }

func watchesEvents(n *e2e.Node) eventLog {
	n.Args = append(n.Args, `-hcl=watches = [{ type = "event", name = "deploy", args = ["sh", "-c", "cat >> events"] }]`)
	return eventLog{n}
}

// fire fires an event that a later agent is not to get.
func fire(from *e2e.Node, token string) {
	from.T.Helper()
	from.World.Until("an event is fired", func() error {
		_, _, err := from.API().Event().Fire(&api.UserEvent{Name: "deploy"}, &api.WriteOptions{Token: token})
		return err
	})
}

// sees fires an event, waits for the watch to run for it, and asserts that the log holds no other.
func (e eventLog) sees(from *e2e.Node, token string) {
	e.T.Helper()
	id, _, err := from.API().Event().Fire(&api.UserEvent{Name: "deploy"}, &api.WriteOptions{Token: token})
	e2e.Must(e.T, err)

	var log []byte
	e.World.Until("the watch has run for the event", func() error {
		log, err = os.ReadFile(e.Path("events"))
		if !strings.Contains(string(log), id) || !strings.HasSuffix(string(log), "]\n") {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
	if count := strings.Count(string(log), `"Name":"deploy"`); count != 1 {
		e.T.Fatalf("the watch has been given %d events:\n%s", count, log)
	}
}

func TestAFollowUpDeliversNoEventTwice(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers("-hcl=leave_on_terminate = true", "-log-level=debug")
	events := watchesEvents(servers[0])
	w.Publish(servers...)
	for _, n := range servers {
		n.Run()
	}
	w.WaitHealthy(servers...)
	events.sees(servers[1], "")
	servers[0].Stop()
	e2e.Must(t, os.Remove(filepath.Join(servers[0].DataDir, "serf/local.snapshot")))
	// At its old address, the others would find it by themselves.
	servers[0] = servers[0].Moved()
	events = eventLog{servers[0]}
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	servers[0].Run().WaitLog("Synced with")
	w.Publish(servers...)
	servers[0].WaitLog("joined the agent to a peer")
	w.WaitJoined(servers...)
	// The next full sync would bring the old event back.
	servers[0].WaitMoreLogs(e2e.FullSync, 1)
	events.sees(servers[1], "")
}

func TestWithoutTheAPIAServerIsIntroducedOnlyToAPoolWithoutUserEvents(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers(`-hcl=http_config { block_endpoints = ["/v1/agent/join"] }`)
	w.DNS.Serve(rig.OnlySelf(e2e.Service + rig.Domain))
	for _, n := range servers {
		n.Run("--timeout=1s")
	}
	for _, n := range servers {
		n.WaitLog("Synced with")
	}
	onlyTheFirstSees := func(n *e2e.Node) {
		w.DNS.Serve(func(q rig.Query) rig.Reply {
			if q.From == servers[0].Addr {
				return e2e.Listing(n)(q)
			}
			return rig.OnlySelf(e2e.Service + rig.Domain)(q)
		})
	}
	running := w.Node("elected", "-server", "-bootstrap").Plain().WaitLog("New leader elected")
	fire(running, "")
	onlyTheFirstSees(running)
	servers[0].WaitLog("consul join " + running.Addr.String()).IsAlone()
	onlyTheFirstSees(servers[2])
	servers[0].WaitLog("EventMemberJoin: server-2")
}

func TestWithoutTheAPIAnElectionKeepsNoAgentOut(t *testing.T) {
	w := e2e.NewWorld(t)
	running := w.Node("elected", "-server", "-bootstrap").Plain().WaitLog("New leader elected")
	w.Publish()
	client := w.Client("web", `-hcl=http_config { block_endpoints = ["/v1/agent/join"] }`)
	watchesEvents(client)
	client.Run("--timeout=1s").WaitLog("will retry")
	w.Publish(running)
	w.WaitJoined(running, client.WaitLog("joined the agent to a peer"))
}

// The watch is a process of its own, which no config shows.
func TestUnderACLsALateClientGetsNoEventFromBeforeItsTime(t *testing.T) {
	w := e2e.NewWorld(t)
	acl := e2e.ACLWith(e2e.ManagementToken)
	server := w.Node("server-0", "-server", "-bootstrap", acl).Plain()
	fire(server, e2e.ManagementToken)

	// The long interval lets the follow-up meet the server well before Consul's own retry does.
	w.Publish()
	client := w.Client("web", acl, "-retry-interval=20s").Run("--timeout=1s").WaitLog("will retry")
	w.Publish(server)
	client.WaitLog("would hand the agent old user events").WaitLog("Synced with")
	followUpEnds(client)

	client.Beside("CONSUL_HTTP_TOKEN="+e2e.ManagementToken).
		Launch(e2e.Tools.Consul, "watch", "-type=event", "-name=deploy", "sh", "-c", "cat >> events")
	eventLog{client}.sees(server, e2e.ManagementToken)
}

// While Consul's own join hangs, serf ignores the old events of an introduction.
func TestAClientWhoseLookupHangsGetsNoEventFromBeforeItsTime(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	fire(server, "")
	w.DNS.Serve(hangingBeside(e2e.Listing()))
	client := behindHangingName(w)
	events := watchesEvents(client)
	client.Run("--timeout=1s").WaitLog("a follow-up will join it").WaitUp()
	w.DNS.Serve(hangingBeside(e2e.Listing(server)))
	joinsDuringTheLookup(client, server)
	events.sees(server, "")
}
