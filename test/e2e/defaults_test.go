//go:build linux

package e2e

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/test/pki"
)

// overhear returns all that has been sent to these ports of n, where no Consul listens.
func (n *node) overhear(ports ...int) func() string {
	var mu sync.Mutex
	var heard strings.Builder
	for _, port := range ports {
		listener := n.listen(port)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				request := make([]byte, 4096)
				size, _ := io.ReadAtLeast(conn, request, 2)
				mu.Lock()
				heard.Write(request[:size])
				mu.Unlock()
				fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n<html>")
				conn.Close()
			}
		}()
	}
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return heard.String()
	}
}

func TestAgentTokenReachesOnlyConsul(t *testing.T) {
	w := newWorld(t)
	server := w.node("server-0", "-server", "-bootstrap", aclWith(managementToken), "-http-port=8555").plain().logs("Synced node info")
	squatter := w.bare("squatter")
	w.publish(server, squatter)
	client := w.client("worker-1", aclWith(managementToken), "-http-port=-1")
	client.env = []string{"HTTP_PROXY=http://" + squatter.Addr.String() + ":8500"}
	listeners := []func() string{server.overhear(8500, 8501), squatter.overhear(8300, 8500, 8501), client.overhear(8500)}

	client.comesToSay("acl", "ok", "knows the token")
	client.run().up()
	for _, command := range [][]string{{"doctor"}, {"probe", "--voter"}, {"wait", "--timeout=1s"}, {"leave", "--timeout=1s"}} {
		w.exitCode(client.tool(nil, command...).Process)
	}
	for _, heard := range listeners {
		if strings.Contains(heard(), managementToken) {
			t.Errorf("another program was sent the token:\n%s", heard())
		}
	}
	// The user's own token goes to the address that the user gives, which shows that the listeners hear.
	client.tool([]string{"CONSUL_HTTP_TOKEN=" + someID}, "leave", "--timeout=1s").exits(69)
	if !strings.Contains(listeners[2](), someID) {
		t.Error("the listener hears no token even when one is sent")
	}
}

func TestTokenOfAnAgentWithACAStaysOutOfPlainText(t *testing.T) {
	w := newWorld(t)
	w.publish(w.node("server-0", "-server", "-bootstrap", aclWith(managementToken)).plain().logs("Synced node info"))
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	w.client("worker-1", aclWith(managementToken), `-hcl=ca_file = "ca.pem"`).given(ca.Files(ca)).comesToSay("acl", "skip", "not sent in plain text")
}

func TestOldConsulDoesNotStartOverANewerLog(t *testing.T) {
	w := newWorld(t)
	server := w.node("server-0", "-server", "-bootstrap")
	server.write("data/node-id", someID)
	archive, err := zip.OpenReader("../../internal/consul/raftlog/testdata/wal/elected.zip")
	must(t, err)
	defer archive.Close()
	must(t, os.CopyFS(server.data, archive))

	before := server.files()
	server.finds("data-dir", "fail", "raft/wal", "1.15 or later")
	server.run().exits(78, "would start empty", "1.15 or later")
	if after := server.files(); !slices.Equal(before, after) {
		t.Errorf("the files changed from %q to %q", before, after)
	}
	// Plain Consul founds an empty cluster there.
	server.plain().logs("New leader elected")
}

func TestDevAgentGetsTheKey(t *testing.T) {
	w := newWorld(t)
	n := w.bare("dev")
	n.args, n.env = []string{"-dev", "-client=0.0.0.0", "-hcl=disable_update_check=true"}, []string{"TMPDIR=" + n.Dir}
	n.run("--require-encryption").exits(78, "key")
	n.run("--require-encryption", "--gossip-key-file="+n.write("key", k32)).up()
	n.tool(nil, "wait", "--timeout=1m").exits(0)
	w.until("it uses the key", func() error {
		rings, err := n.api().Operator().KeyringList(nil)
		if err == nil && rings[0].Keys[k32] == 0 {
			t.Fatal("it has another key")
		}
		return err
	})
}

func TestMisspeltKeyVariableStopsTheStart(t *testing.T) {
	w := newWorld(t)
	n := w.node("worker-1")
	n.env = []string{"CONSUL_INIT_GOSSIP_KEYFILE=" + n.write("key", k32)}
	n.run().exits(64, "CONSUL_INIT_GOSSIP_KEYFILE", "CONSUL_INIT_GOSSIP_KEY_FILE")
	n.env = []string{"CONSUL_INIT_TIMOUT=1s", "CONSUL_INIT_PORT=tcp://10.0.0.1:80"}
	n.finds("arguments", "warn", "did you mean CONSUL_INIT_TIMEOUT?")
}

func TestDoctorWarnsOfAKeyThatAnyoneCanRead(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer("-encrypt=" + k32)
	if rings, err := server.api().Operator().KeyringList(nil); err != nil || rings[0].Keys[k32] == 0 {
		t.Fatalf("another host cannot read the key: %v", err)
	}
	w.ends(0, func() *node { return server.tool(nil, "doctor") }, "can read the gossip key")
	server.stop()
	server.args = append(server.args, "-client=127.0.0.1")
	server.plain().up()
	w.ends(0, func() *node { return server.tool(nil, "doctor", "--strict") })
}

func TestServersThatStopTogetherKeepTheirVotes(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun)
	_, err := servers[0].api().KV().Put(&api.KVPair{Key: "kept", Value: []byte("yes")}, nil)
	must(t, err)

	var hooks []*node
	for _, n := range servers {
		hooks = append(hooks, n.tool(nil, "leave", "--server", "--timeout=1m"))
	}
	each(hooks, func(hook *node) { hook.exits(69, "keeps its vote", "is stopping too") })
	servers[0].stop()
	servers[1].tool(nil, "leave", "--server", "--timeout=1m").exits(69, "keeps its vote")
	each(servers[1:], (*node).stop)

	must(t, os.RemoveAll(servers[1].data))
	each(servers, underRun)
	w.until("the value is back", func() error {
		pair, _, err := servers[0].api().KV().Get("kept", nil)
		if err == nil && pair == nil {
			t.Fatal("the value is lost")
		}
		return err
	})
}

func TestServerThatStopsAloneLeaves(t *testing.T) {
	w := newWorld(t)
	servers := w.formed(underRun)
	servers[0].tool(nil, "leave", "--server", "--timeout=1m").exits(0, "has left")
	servers[1].tool(nil, "leave", "--server", "--timeout=1m").exits(69, "keeps its vote", "2 of 3")
}
