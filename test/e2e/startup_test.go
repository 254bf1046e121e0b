//go:build linux

package e2e

import (
	"bytes"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/pki"
)

// Each of these passes `consul validate`, or is no setting at all.
func TestWhatEndsConsulAsItStarts(t *testing.T) {
	config := func(hcl, says, dies string) fault {
		return fault{args: words("-hcl=" + hcl), check: "config", status: "fail", says: words(says), dies: dies}
	}
	runFaults(t, map[string]fault{
		"a log level":    config(`log_level = "verbose"`, "log_level cannot be", "log level"),
		"a script check": config(`check { name = "a", args = ["true"], interval = "1s" }`, "script checks are off", "Scripts are disabled"),
		"a service's":    config(`service { name = "a", check { args = ["true"], interval = "1s" } }`, "script checks are off", "Scripts are disabled"),
		"a watch":        config(`ports { http = -1 }, watches = [{ type = "nodes", args = ["true"] }]`, "watches need the HTTP API", "require an HTTP"),
		"a Unix socket":  {args: words(`-hcl=addresses { http = "unix:///nowhere/consul.sock" }`), check: "config", status: "fail", code: "file-unwritable", says: words("/nowhere"), dies: "no such file"},
		"a client's WAN": {args: words("-join-wan=10.77.0.99"), check: "config", status: "warn", says: words("start_join_wan"), dies: "WAN"},
	})
}

func TestWhatEndsAnAgentThatIsNotRoot(t *testing.T) {
	needsUsers(t)
	w := newWorld(t)
	user := func(n *node) *node {
		must(t, errors.Join(os.MkdirAll(n.data, 0o755), os.Chown(n.data, 100, 100)))
		n.user = &syscall.Credential{Uid: 100, Gid: 100}
		n.args = append(n.args, "-node-id="+someID)
		return n
	}
	consul := w.bare("programs").path("consul")
	w.bare("copier").start("cp", tools.Consul, consul).exits(0)
	judge := func(n *node, code int, says, dies string) {
		n.start(slices.Concat(words(tools.ConsulInit, "check", "--strict", "--", consul, "agent"), n.args)...).exits(code, says)
		n.start(slices.Concat(words(consul, "agent"), n.args)...).logs(dies)
	}
	judge(user(w.node("low", "-dns-port=53")), 78, "may not listen on the dns port", "permission denied")
	closed := user(w.node("closed"))
	must(t, os.Chmod(closed.write("data/services/web", "{}"), 0o600))
	judge(closed, 78, "data/services/web belongs to root", "permission denied")
}

func TestADamagedRaftSnapshot(t *testing.T) {
	w := newWorld(t)
	n := w.soleServer()
	n.beside().start(tools.Consul, "snapshot", "save", "backup.snap").exits(0)
	n.stop()
	n.drawsNoWarning()
	paths, _ := filepath.Glob(n.path("data/raft/snapshots/*/state.bin"))
	if len(paths) != 1 {
		t.Fatalf("the snapshots are %v", paths)
	}
	state := n.read(paths[0])
	n.write(paths[0], state[:len(state)-1]+"?")
	n.finds("data-dir", "fail", "is damaged", "If the other servers have a leader", "If there are none")
	n.write(paths[0], strings.Repeat("\x00", len(state)))
	n.run().exits(78, "is damaged")
	n.plain().logs("failed to load any existing snapshots")
}

// Whether Consul takes one depends on the Go that built it.
func TestACAWithANegativeSerialNumber(t *testing.T) {
	n := newWorld(t).node("host", `-hcl=ca_file = "ca.pem"`)
	ca := pki.NewCA(pki.Spec{Name: "old"}).Cert
	serial, err := asn1.Marshal(ca.SerialNumber)
	must(t, err)
	// Nobody checks the signature of a CA.
	ca.Raw[bytes.Index(ca.Raw, append([]byte{2, 1, 2}, serial...))+5] = 0x81
	n.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})))
	n.warnsOf("tls", "tls-file", "negative serial number")
	if n.run(); oldConsul {
		n.up()
	} else {
		n.logs("negative serial number")
	}
}
