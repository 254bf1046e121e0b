//go:build linux

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

type settings = map[string]any

// ward is a cluster for doctor to look at. Its agents are plain Consul, since
// `run` would prevent most of the faults. Like pods, they all have their files
// at the same paths, and serve HTTP on loopback alone.
type ward struct {
	*world
	// ca is set for a cluster with TLS, a gossip key and default-deny ACLs.
	// No agent has a token.
	ca       *node
	home     string
	key      string
	patients []*patient
	// cutOff are the agents that a partition keeps from the rest.
	cutOff []*patient
	// repeatsFor is how long a step that says to repeat a command is repeated.
	repeatsFor time.Duration
}

// patient is an agent whose settings a fix can change.
type patient struct {
	*node
	ward     *ward
	settings settings
	// successor is the same agent on a new host.
	successor *patient
	// lostData makes a volume that is still on disk count as lost, until its next start.
	lostData bool
	// founding is a text that only its own cluster's data holds.
	founding string
}

func newWard(w *world, secure bool) *ward {
	w.t.Helper()
	wd := &ward{world: w, repeatsFor: patience, home: filepath.Join(w.Hub.Dir, "consul")}
	must(w.t, os.Mkdir(wd.home, 0o755))
	if secure {
		wd.key, wd.ca = rig.NewKey(32), w.bare("ca").start(tools.Consul, "tls", "ca", "create").exits(0)
	}
	return wd
}

func (wd *ward) admit(name string, own settings) *patient {
	wd.t.Helper()
	p := &patient{node: wd.bare(name), ward: wd, settings: settings{
		"data_dir": wd.home + "/data", "retry_join": []string{service}, "retry_interval": "1s",
		"autopilot": settings{"server_stabilization_time": "1s"}, "performance": settings{"leave_drain_time": "1ms"},
	}}
	must(wd.t, p.Do(func() error { return syscall.Mount(p.Dir, wd.home, "", syscall.MS_BIND, "") }))
	// A relative path, which doctor must read from the agent's directory.
	p.args = []string{"-config-file=agent.json", rig.QuietAndQuick}
	if wd.ca != nil {
		maps.Copy(p.settings, settings{
			"encrypt": wd.key, "ca_file": wd.ca.path("consul-agent-ca.pem"), "cert_file": wd.home + "/cert.pem", "key_file": wd.home + "/key.pem",
			"verify_incoming": true, "verify_outgoing": true, "verify_server_hostname": true, "primary_datacenter": "dc1",
			"acl": settings{"enabled": true, "default_policy": "deny", "tokens": settings{"master": managementToken}},
		})
		p.certify(map[bool]string{true: "server", false: "client"}[own["server"] == true], time.Now().AddDate(1, 0, 0))
	}
	maps.Copy(p.settings, own)
	wd.patients = append(wd.patients, p)
	return p
}

func (wd *ward) admitServers(prefix string, count int) (servers []*patient) {
	for i := range count {
		servers = append(servers, wd.admit(fmt.Sprint(prefix, "-", i), settings{"server": true, "bootstrap_expect": count}))
	}
	return servers
}

// certify makes the certificate itself, because Consul's command cannot date one back.
func (p *patient) certify(role string, until time.Time) {
	t := p.w.t
	ca, err := tls.LoadX509KeyPair(p.ward.ca.path("consul-agent-ca.pem"), p.ward.ca.path("consul-agent-ca-key.pem"))
	must(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	cert, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames: []string{role + ".dc1.consul"}, IPAddresses: []net.IP{{127, 0, 0, 1}}, NotBefore: until.AddDate(-2, 0, 0), NotAfter: until,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca.Leaf, key.Public(), ca.PrivateKey)
	must(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	must(t, err)
	p.write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})))
}

func (p *patient) configure() *patient {
	config, err := json.Marshal(p.settings)
	must(p.w.t, err)
	p.write("agent.json", string(config))
	return p
}

func nodesOf(patients ...*patient) (nodes []*node) {
	for _, p := range patients {
		nodes = append(nodes, p.node)
	}
	return nodes
}

func (wd *ward) list(patients ...*patient) { wd.publish(nodesOf(patients...)...) }

func (wd *ward) start(patients ...*patient) {
	wd.t.Helper()
	for _, p := range patients {
		p.configure().plain()
	}
	for _, p := range patients {
		p.up()
	}
}

// formedOf returns a healthy cluster that holds one key.
func (wd *ward) formedOf(prefix string, count int) []*patient {
	wd.t.Helper()
	return wd.form(prefix, wd.admitServers(prefix, count))
}

func (wd *ward) form(prefix string, servers []*patient) []*patient {
	wd.t.Helper()
	wd.list(servers...)
	wd.start(servers...)
	wd.well(servers...)
	servers[0].sh("consul kv put kept of-" + prefix).exits(0)
	for _, s := range servers {
		s.founding = "of-" + prefix
		wd.ends(0, func() *node { return s.sh("consul kv get -stale kept") })
	}
	return servers
}

// sh runs a command as an operator would beside the agent.
func (p *patient) sh(command string) *node {
	env := []string{"PATH=" + p.ward.bin() + ":" + os.Getenv("PATH"), "TMPDIR=" + p.Dir, "CONSUL_HTTP_ADDR=" + p.httpAddr()}
	if p.ward.ca != nil {
		env = append(env, "CONSUL_HTTP_TOKEN="+managementToken)
	}
	if strings.Contains(command, "AGENT_HTTP=") {
		env[2] = "CONSUL_HTTP_ADDR=127.0.0.1:1" // a fix must not count on it
	}
	return p.beside(env...).start("sh", "-ec", command)
}

// bin has the two programs under their usual names.
func (wd *ward) bin() string {
	for name, program := range map[string]string{"consul": tools.Consul, "consul-init": tools.ConsulInit} {
		dir := filepath.Join(wd.Hub.Dir, "bin")
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Symlink(program, filepath.Join(dir, name))); !errors.Is(err, os.ErrExist) {
			must(wd.t, err)
		}
	}
	return filepath.Join(wd.Hub.Dir, "bin")
}

// RoundTrip reaches the agent's loopback, with the management token.
func (p *patient) RoundTrip(request *http.Request) (*http.Response, error) {
	if request = request.Clone(request.Context()); p.ward.ca != nil {
		request.Header.Set("X-Consul-Token", managementToken)
	}
	return (&http.Transport{DialContext: p.Dial, DisableKeepAlives: true}).RoundTrip(request)
}

func (p *patient) client() rig.API { return rig.NewAPI(p.httpAddr(), p) }

func (wd *ward) well(patients ...*patient) {
	wd.t.Helper()
	var agents []rig.API
	for _, p := range patients {
		agents = append(agents, p.client())
	}
	wd.slowly("the cluster is healthy", func() error { return rig.Healthy(agents...) })
}

func (wd *ward) running() (patients []*patient) {
	for _, p := range wd.patients {
		if p.isUp() {
			patients = append(patients, p)
		}
	}
	return patients
}

// movedTo returns the same agent on a new host, with its volume or without.
func (p *patient) movedTo(name string, withVolume bool) *patient {
	p.Kill()
	moved := p.ward.admit(name, p.settings)
	if p.lostData = true; moved.settings["client_addr"] == p.Addr.String() {
		moved.settings["client_addr"] = moved.Addr.String()
	}
	if moved.founding = p.founding; withVolume {
		must(p.w.t, os.Rename(p.data, moved.data))
	}
	return moved
}

func (p *patient) copyDisk() {
	p.Signal(syscall.SIGSTOP)
	p.sh("cp -Rp data old-data").exits(0)
	p.Signal(syscall.SIGCONT)
}

// killAndRestoreDisk puts back what copyDisk kept.
func (p *patient) killAndRestoreDisk() {
	p.Kill()
	must(p.w.t, errors.Join(os.RemoveAll(p.data), os.Rename(p.path("old-data"), p.data)))
}

// partition cuts some agents off from all the others.
func (wd *ward) partition(some ...*patient) {
	wd.cutOff = append(wd.cutOff, some...)
	for _, p := range some {
		for _, other := range wd.patients {
			if !slices.Contains(some, other) {
				must(wd.t, errors.Join(p.Drop(rig.Filter{From: other.Addr}), other.Drop(rig.Filter{From: p.Addr})))
			}
		}
	}
}

func (wd *ward) mendTheNetwork() (wasBroken bool) {
	if len(wd.cutOff) == 0 {
		return false
	}
	for _, p := range wd.patients {
		must(wd.t, p.DropNothing())
	}
	wd.cutOff = nil
	return true
}

// gets repeats a command until it exits with code and has printed words.
func (p *patient) gets(code int, command string, words ...string) {
	p.w.t.Helper()
	p.w.ends(code, func() *node { return p.sh(command) }, words...)
}
