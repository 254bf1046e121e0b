//go:build linux

package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"
)

// cloud is the one call of EC2's API that discover makes.
type cloud struct {
	instances atomic.Pointer[[]*node]
	failing   atomic.Bool
	calls     atomic.Int64
}

func (c *cloud) ServeHTTP(reply http.ResponseWriter, _ *http.Request) {
	if c.calls.Add(1); c.failing.Load() {
		http.Error(reply, "<Response><Errors><Error><Code>AuthFailure</Code></Error></Errors></Response>", http.StatusUnauthorized)
		return
	}
	fmt.Fprint(reply, "<DescribeInstancesResponse><reservationSet><item><reservationId>r-1</reservationId><instancesSet>")
	for _, n := range *c.instances.Load() {
		fmt.Fprintf(reply, "<item><instanceId>%s</instanceId><privateIpAddress>%v</privateIpAddress></item>", n.Name, n.Addr)
	}
	fmt.Fprint(reply, "</instancesSet></item></reservationSet></DescribeInstancesResponse>")
}

func (c *cloud) list(nodes ...*node) { c.instances.Store(&nodes) }

func TestPeersFromDiscover(t *testing.T) {
	w := newWorld(t)
	discover, err := exec.LookPath(cmp.Or(os.Getenv("DISCOVER"), "discover"))
	if err != nil {
		t.Fatal("no discover: set DISCOVER to its path, or use make, which builds one")
	}
	api, ec2 := w.bare("ec2"), new(cloud)
	ec2.list()
	listener := api.listen(80)
	go func() { _ = http.Serve(listener, ec2) }()
	peer := fmt.Sprintf("--peer=exec=%s -q addrs provider=aws region=test endpoint=http://%v access_key_id=test secret_access_key=hunter2 tag_key=role tag_value=a,b", discover, api.Addr)
	server := func(i int) *node { return w.node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3") }
	servers := []*node{server(0), server(1), server(2)}

	servers[0].check("--offline", peer)
	if ec2.calls.Load() > 0 {
		t.Error("--offline has run the program")
	}
	each(servers, func(n *node) { n.run(peer) })
	each(servers, func(n *node) { n.logs("exec=discover: the program printed no address") })
	ec2.failing.Store(true)
	each(servers, func(n *node) { n.logs("exec=discover: the program failed") })
	each(servers, (*node).stillAtTheGate)
	ec2.list(servers...)
	ec2.failing.Store(false)
	w.healthy(servers...)

	servers[2].Kill()
	back := server(2)
	must(t, os.Rename(servers[2].data, back.data))
	servers[2] = back
	ec2.list(servers...)
	back.run(peer).logs("is now marked as left")
	w.joined(servers...)
	if joins := back.generated().RetryJoin; !slices.Contains(joins, servers[0].Addr.String()+":8301") || holdsAll(fmt.Sprint(joins), "exec") {
		t.Errorf("retry_join is %v", joins)
	}

	client := w.node("worker-1")
	report, printed := client.check(peer)
	if !has(report, "peers", "ok", "exec=discover: 3 other agents") {
		t.Error(printed)
	}
	w.joined(append(servers, client.run(peer))...)
	w.ends(0, func() *node { return client.tool(nil, "doctor", peer) }, "leads 3 voters")
	for _, h := range w.Hosts {
		if holdsAll(h.Logs()+printed, "hunter2") {
			t.Errorf("%s shows the program's arguments", h.Name)
		}
	}
}

func TestAClientWhoseProgramAnswersLate(t *testing.T) {
	w := newWorld(t)
	server, client := w.soleServer(), w.node("worker-1")
	program := client.write("peers", "#!/bin/sh\ncat addresses")
	must(t, os.Chmod(program, 0o755))
	client.run("--peer=exec=/nowhere/discover token=hunter2").exits(127, "/nowhere/discover")
	client.prepare("--peer=exec="+program, "--timeout=1s").exits(69, "the program failed", "Run the program by hand")
	client.run("--peer=exec="+program, "--timeout=1s").logs("starting all the same").up()
	client.write("addresses", server.Addr.String())
	w.joined(server, client)
}
