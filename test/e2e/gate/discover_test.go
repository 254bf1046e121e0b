//go:build linux

package gate

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

// cloud is the one call of EC2's API that discover makes.
type cloud struct {
	instances atomic.Pointer[[]*e2e.Node]
	failing   atomic.Bool
	calls     atomic.Int64
}

func (c *cloud) ServeHTTP(reply http.ResponseWriter, _ *http.Request) {
	c.calls.Add(1)
	if c.failing.Load() {
		http.Error(reply, "<Response><Errors><Error><Code>AuthFailure</Code></Error></Errors></Response>",
			http.StatusUnauthorized)
		return
	}
	fmt.Fprint(reply, "<DescribeInstancesResponse><reservationSet><item><reservationId>r-1</reservationId><instancesSet>")
	for _, n := range *c.instances.Load() {
		fmt.Fprintf(reply, "<item><instanceId>%s</instanceId><privateIpAddress>%v</privateIpAddress></item>", n.Name,
			n.Addr)
	}
	fmt.Fprint(reply, "</instancesSet></item></reservationSet></DescribeInstancesResponse>")
}

func (c *cloud) list(nodes ...*e2e.Node) { c.instances.Store(&nodes) }

func TestPeersFromDiscover(t *testing.T) {
	w := e2e.NewWorld(t)
	discover, err := exec.LookPath(cmp.Or(os.Getenv("DISCOVER"), "discover"))
	if err != nil {
		t.Fatal("no discover: set DISCOVER to its path, or use make, which builds one")
	}
	api := w.Bare("ec2")
	ec2 := new(cloud)
	ec2.list()
	listener := api.Listen(80)
	go func() { _ = http.Serve(listener, ec2) }()
	peer := fmt.Sprintf("--peer=exec=%s -q addrs provider=aws region=test endpoint=http://%v "+
		"access_key_id=test secret_access_key=hunter2 tag_key=role tag_value=a,b", discover, api.Addr)
	server := func(i int) *e2e.Node { return w.Node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3") }
	servers := []*e2e.Node{server(0), server(1), server(2)}

	servers[0].Check("--offline", peer)
	if ec2.calls.Load() > 0 {
		t.Error("--offline has run the program")
	}
	for _, n := range servers {
		n.Run(peer)
	}
	for _, n := range servers {
		n.WaitLog("exec=discover: the program printed no address")
	}
	ec2.failing.Store(true)
	for _, n := range servers {
		n.WaitLog("exec=discover: the program failed")
	}
	for _, n := range servers {
		n.StillAtTheGate()
	}
	ec2.list(servers...)
	ec2.failing.Store(false)
	w.WaitHealthy(servers...)

	servers[2].Kill()
	back := server(2)
	e2e.Must(t, os.Rename(servers[2].DataDir, back.DataDir))
	servers[2] = back
	ec2.list(servers...)
	back.Run(peer).WaitLog("is now marked as left")
	w.WaitJoined(servers...)
	joins := back.GeneratedConfig().RetryJoin
	if !slices.Contains(joins, servers[0].Addr.String()+":8301") || e2e.HoldsAll(fmt.Sprint(joins), "exec") {
		t.Errorf("retry_join is %v", joins)
	}

	client := w.Node("worker-1")
	report, printed := client.Check(peer)
	if !e2e.HasFinding(report, "peers", "ok", "exec=discover: 3 other agents") {
		t.Error(printed)
	}
	w.WaitJoined(append(servers, client.Run(peer))...)
	w.RepeatUntil(0, func() *e2e.Node { return client.Tool(nil, "doctor", peer) }, "leads 3 voters")
	for _, h := range w.Hosts {
		if e2e.HoldsAll(h.Logs()+printed, "hunter2") {
			t.Errorf("%s shows the program's arguments", h.Name)
		}
	}
}

func TestAClientWhoseProgramAnswersLate(t *testing.T) {
	w := e2e.NewWorld(t)
	server := w.SoleServer()
	client := w.Node("worker-1")
	program := client.WriteFile("peers", "#!/bin/sh\ncat addresses")
	e2e.Must(t, os.Chmod(program, 0o755))
	client.Run("--peer=exec=/nowhere/discover token=hunter2").Exits(127, "/nowhere/discover")
	client.Prepare("--peer=exec="+program, "--timeout=1s").Exits(69, "the program failed", "Run the program by hand")
	client.Run("--peer=exec="+program, "--timeout=1s").WaitLog("starting all the same").WaitUp()
	client.WriteFile("addresses", server.Addr.String())
	w.WaitJoined(server, client)
}
