//go:build linux

package doctor

import (
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestFullDisks(t *testing.T) {
	w := e2e.NewWorld(t)
	servers := w.Servers()
	for _, n := range servers {
		n.Mount("data", 0, "size=64m")
	}
	w.Publish(servers...)
	for _, n := range servers {
		n.Plain()
	}
	client := w.Client("worker-1", "-retry-interval=1s").Plain()
	w.WaitHealthy(append(servers, client)...)
	fill := func(n *e2e.Node, leave string) {
		n.Beside().Launch("sh", "-c",
			"rm -f data/filler; cat /dev/zero >data/filler; truncate -s -"+leave+" data/filler").Exits(0)
	}
	fill(servers[0], "2M")
	servers[0].DoctorSays(0, "WARN data-dir: the disk of server-0 is nearly full")
	for _, n := range servers {
		fill(n, "0")
	}
	if _, err := client.API().KV().Put(&api.KVPair{Key: "large", Value: make([]byte, 400_000)}, nil); err == nil {
		t.Fatal("a write succeeds")
	}
	for _, n := range servers {
		doctor := n.Tool(nil, "doctor").Exits(78, "In short: ", "the disk of "+n.Name+" is full")
		if doctor.Logged("[ERROR]") {
			t.Errorf("doctor logs what its report has said:\n%s", doctor.Output())
		}
	}
	servers[0].Kill()
	servers[0].Finds("data-dir", "warn", "the disk of server-0 is full")
}
