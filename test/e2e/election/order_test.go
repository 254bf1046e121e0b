//go:build linux

package election

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/nodeid"
	"github.com/consul-init/consul-init/test/e2e"
)

func TestPlainConsulLosesTheWrite(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	o.older.Plain()
	o.empty.Plain()
	o.older.WaitLog("entering leader state")
	o.newest.Plain().WaitLog("clearing log suffix")
	if hasLastWrite(o.newest) {
		t.Fatal("plain Consul has kept the write, so this set-up proves nothing")
	}
}

func TestAnEmptyServerWaitsBesideAnOlderLog(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	o.older.Run().WaitUp()
	o.empty.WarnsOf("cluster", "start-would-wait", o.newest.Addr.String(), "doctor")
	assertHeld(o.empty.Run(), o.newest)
	o.newest.Run()
	o.assertHealsWithTheWrite()
}

func TestAnOlderLogWaitsBesideAnEmptyServer(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	o.empty.Run().WaitUp()
	assertHeld(o.older.Run(), o.newest)
	o.newest.Run()
	o.assertHealsWithTheWrite()
}

func TestTheTwoStartAtTheSameMomentUnderTLSAndACLs(t *testing.T) {
	w := e2e.NewWorld(t)
	tls := w.Secured()
	config, err := json.Marshal(map[string]string{"ca_file": tls.CA, "cert_file": tls.Cert, "key_file": tls.Key})
	e2e.Must(t, err)
	o := newOutage(w,
		"-encrypt="+e2e.Key32,
		"-config-file="+w.Bare("config").WriteFile("tls.json", string(config)),
		e2e.MutualTLS, "-hcl=verify_outgoing = true",
		e2e.ACLWith(e2e.ManagementToken), `-hcl=acl { tokens { default = "`+e2e.ManagementToken+`" } }`)

	o.older.Run()
	o.empty.Run()
	w.Until("one of the two is held", func() error {
		if o.older.Logged(heldLine) || o.empty.Logged(heldLine) {
			return nil
		}
		return errors.New("not yet")
	})
	o.newest.Run()
	o.assertHealsWithTheWrite()
}

func TestAllThreeStartAtTheSameMoment(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	o.older.Run()
	o.empty.Run()
	o.newest.Run()
	o.assertHealsWithTheWrite()
}

func TestPrepareWaitsToo(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	startAfterPrepare := func(n *e2e.Node) { n.Exits(0).Plain("-config-file=" + n.ConfigPath()).WaitUp() }
	startAfterPrepare(o.empty.Prepare())
	assertHeld(o.older.Prepare(), o.newest)
	startAfterPrepare(o.newest.Prepare())
	startAfterPrepare(o.older)
	o.assertHealsWithTheWrite()
}

func TestAVotersIDHoldsItsPlaceAtANewAddress(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := newServers(w, "server-", "-retry-join="+e2e.Service)
	for _, n := range servers {
		n.Args = append(n.Args, "-node-id="+nodeid.Derive("elsewhere", "", n.Name))
	}
	w.Publish(servers...)
	o := breakDown(w, servers)
	o.empty = o.empty.WithEmptyDataDir().Moved()
	w.Publish(o.older, o.empty)

	o.older.Run().WaitUp()
	assertHeld(o.empty.Run(), o.newest)
	o.newest.Run()
	o.assertHealsWithTheWrite()
}

func TestAHostBasedIDThatIsLeftToConsulHoldsItsPlaceAtANewAddress(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := newServers(w, "server-", "-retry-join="+e2e.Service, "-disable-host-node-id=false")
	for _, n := range servers {
		n.Env = []string{"CONSUL_INIT_NODE_ID_MODE=off"}
		n.WithProductUUID(uuid.NewString())
	}
	w.Publish(servers...)
	o := breakDown(w, servers)
	sameHost := o.empty.Env
	o.empty = o.empty.WithEmptyDataDir().Moved()
	o.empty.Env = sameHost
	w.Publish(o.older, o.empty)

	o.older.Run().WaitUp()
	assertHeld(o.empty.Run(), o.newest)
	o.newest.Run()
	o.assertHealsWithTheWrite()
}

func TestTwoEmptyServersStartSinceNothingBetterIsLeft(t *testing.T) {
	o := newOutage(e2e.NewWorld(t))
	lost := o.older.Wiped()
	o.newest.Run().WaitUp()
	assertHeld(o.empty.Run(), lost)
	lost.Run().WaitUp()
	o.empty.WaitUp()
	o.newest.WaitLog("entering leader state")
}
