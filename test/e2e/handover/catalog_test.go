//go:build linux

package handover

import (
	"errors"
	"fmt"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
)

const (
	nameIsReserved = "is reserved by node"
	failedOnce     = "the leader was made to see the name fail once"
)

// wipedInAnOutage kills a whole cluster. A server and a client that holds a lock lose their disks, and join one
// restarted server while there is no leader. So no member list has their former selves when a leader is elected.
func wipedInAnOutage(w *e2e.World, flags ...string) (withData, wiped []*e2e.Node) {
	servers := w.Formed(e2e.AsPlainConsul)
	client := w.Client("web").Plain()
	w.WaitHealthy(append(servers, client)...)
	client.HoldsServiceAndLock(servers[0])
	servers[0].Remembers(client)
	for _, n := range append(servers, client) {
		n.Kill()
	}

	withData = servers[:2]
	wiped = []*e2e.Node{servers[2].Wiped().WithEmptyDataDir().Moved(), client.Wiped().WithEmptyDataDir().Moved()}
	w.Publish(withData[0], wiped[0])
	withData[0].Plain().WaitUp()
	for _, n := range wiped {
		n.Run(flags...).WaitUp()
		waitListedAt(withData[0], n)
	}
	withData[1].Plain()
	return withData, wiped
}

func waitListedAt(witness, n *e2e.Node) {
	n.T.Helper()
	n.World.Until(witness.Name+" lists "+n.Name, func() error {
		entry, err := memberEntry(witness, n.Name)
		if entry.Addr.Addr() != n.Addr {
			return errors.Join(errors.New("not yet"), err)
		}
		return nil
	})
}

func TestNamesOfAgentsThatWereWipedInAnOutageAreFreed(t *testing.T) {
	w := e2e.NewWorld(t)
	withData, wiped := wipedInAnOutage(w)
	for _, n := range wiped {
		n.WaitLog(failedOnce)
	}
	w.WaitHealthy(append(wiped, withData...)...)
	seesTheLockFreed(withData[0])
}

func TestWithoutAHandoverTheCatalogKeepsTheirNames(t *testing.T) {
	w := e2e.NewWorld(t)
	withData, wiped := wipedInAnOutage(w, "--handover=off")
	for _, n := range wiped {
		n.WaitLog(nameIsReserved)
	}
	// Autopilot's wait before it gives the vote is far longer than the follow-up would take.
	w.Until("the new server votes", func() error { return votes(withData[0], wiped[0]) })
	for _, n := range wiped {
		if id := catalogID(withData[0], n.Name); id == n.ID() {
			t.Errorf("Consul has freed the name %s by itself, so this set-up proves nothing", n.Name)
		}
	}
}

func votes(witness, n *e2e.Node) error {
	raft, err := witness.API().Operator().RaftGetConfiguration(nil)
	if err != nil {
		return err
	}
	for _, server := range raft.Servers {
		if server.ID == n.ID() && server.Voter {
			return nil
		}
	}
	return fmt.Errorf("%s has no vote", n.Name)
}

func catalogID(server *e2e.Node, name string) string {
	server.T.Helper()
	node, _, err := server.API().Catalog().Node(name, &api.QueryOptions{Token: e2e.ManagementToken})
	e2e.Must(server.T, err)
	return node.Node.ID
}

// nameHeldUnderACLs returns a server whose catalog has the name of holder, which no member list has, and a new agent of that name.
func nameHeldUnderACLs(w *e2e.World, holder *e2e.Node) (server, next *e2e.Node) {
	acl := e2e.ACLWith(e2e.ManagementToken)
	server = w.Node("server-0", "-server", "-bootstrap", acl).Plain()
	// The library's own type has fields that an old Consul refuses.
	type check struct{ CheckID, Status string }
	registration := struct {
		Node, ID, Address string
		Check             check
	}{Node: holder.Name, ID: olderID, Address: holder.Addr.String(), Check: check{CheckID: "serfHealth", Status: api.HealthPassing}}
	server.WaitLog("member joined, marking health alive")
	w.Until("the name is registered", func() error {
		_, err := server.API().Raw().Write("/v1/catalog/register", registration, nil, &api.WriteOptions{Token: e2e.ManagementToken})
		return err
	})

	// A client that DNS lists gets a follow-up.
	next = w.Client(holder.Name, acl)
	w.Publish(server, next)
	return server, next.Run()
}

const olderID = "5d1c0a7e-3b42-4f68-9a15-c7e2d4b6f809"

func TestTheAgentsTokenShowsAHeldName(t *testing.T) {
	w := e2e.NewWorld(t)
	server, next := nameHeldUnderACLs(w, w.Node("web"))
	next.WaitLog(failedOnce)
	w.Until("the catalog has the new ID", func() error {
		if catalogID(server, next.Name) == olderID {
			return errors.New("it has the older one")
		}
		return nil
	})
	if next.Logged(e2e.ManagementToken) {
		t.Error("the token is in the log")
	}
}

func TestALiveAgentThatOnlyTheCatalogKnowsKeepsItsName(t *testing.T) {
	w := e2e.NewWorld(t)
	server, next := nameHeldUnderACLs(w, w.Node("web").Plain().WaitUp())
	next.WaitLog("its holder is alive")
	if server.Logged("member failed") || catalogID(server, next.Name) != olderID {
		t.Error("the live agent has lost its name")
	}
}
