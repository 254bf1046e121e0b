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
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/consul-init/consul-init/test/rig"
)

// Pod is an agent whose settings a fix can change.
type Pod struct {
	*Node
	Deployment *Deployment
	Settings   Settings
	// RunFlags are for `consul-init run`, if the deployment starts its agents that way.
	RunFlags []string
	// Successor is the same agent on a new host.
	Successor *Pod
	// lostData makes a volume that is still on disk count as lost, until its next start.
	lostData bool
	// Marker is a text that only its own cluster's data holds.
	Marker string
}

// Certify makes the certificate itself, because Consul's command cannot date one back.
func (p *Pod) Certify(role string, until time.Time) {
	t := p.T
	ca, err := tls.LoadX509KeyPair(p.Deployment.CA.Path("consul-agent-ca.pem"),
		p.Deployment.CA.Path("consul-agent-ca-key.pem"))
	Must(t, err)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	cert, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		DNSNames:    []string{role + ".dc1.consul"},
		IPAddresses: []net.IP{{127, 0, 0, 1}},
		NotBefore:   until.AddDate(-2, 0, 0),
		NotAfter:    until,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca.Leaf, key.Public(), ca.PrivateKey)
	Must(t, err)
	private, err := x509.MarshalECPrivateKey(key)
	Must(t, err)
	p.WriteFile("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})))
	p.WriteFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})))
}

// Configure writes the settings to the agent's config file.
func (p *Pod) Configure() *Pod {
	config, err := json.Marshal(p.Settings)
	Must(p.T, err)
	p.WriteFile("agent.json", string(config))
	return p
}

// Shell runs a command as an operator would beside the agent.
func (p *Pod) Shell(command string) *Node {
	env := []string{
		"PATH=" + p.Deployment.bin() + ":" + os.Getenv("PATH"), "TMPDIR=" + p.Dir, "CONSUL_HTTP_ADDR=" + p.HTTPAddr(),
	}
	if p.Deployment.CA != nil {
		env = append(env, "CONSUL_HTTP_TOKEN="+ManagementToken)
	}
	if strings.Contains(command, "AGENT_HTTP=") {
		env[2] = "CONSUL_HTTP_ADDR=127.0.0.1:1" // a fix must not count on it
	}
	return p.Beside(env...).Launch("sh", "-ec", command)
}

// Try runs a shell command once. If that fails, the error is its output.
func (p *Pod) Try(command string) error {
	if n := p.Shell(command); p.World.ExitCode(n.Process) != 0 {
		return errors.New(n.Output())
	}
	return nil
}

// ShellUntil repeats a command until it exits with code and has printed words.
func (p *Pod) ShellUntil(code int, command string, words ...string) {
	p.T.Helper()
	p.World.RepeatUntil(code, func() *Node { return p.Shell(command) }, words...)
}

// Doctor runs with no flags, no token and no variables, from another directory
// than the agent's.
func (p *Pod) Doctor(flags ...string) *Node {
	n := p.Beside()
	cmd := n.Command(append([]string{Tools.ConsulInit, "doctor"}, flags...)...)
	cmd.Dir = "/"
	n.Process = n.Spawn(cmd)
	return n
}

// HTTPAddr is where the agent's API is, from its own host.
func (p *Pod) HTTPAddr() string {
	host := "127.0.0.1"
	port := 8500
	if p.Settings["client_addr"] == p.Addr.String() {
		host = p.Addr.String()
	}
	if ports, _ := p.Settings["ports"].(Settings); ports["http"] != nil {
		port, _ = ports["http"].(int)
	}
	return host + ":" + strconv.Itoa(port)
}

// RoundTrip reaches the agent's loopback, with the management token.
func (p *Pod) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	if p.Deployment.CA != nil {
		request.Header.Set("X-Consul-Token", ManagementToken)
	}
	return (&http.Transport{DialContext: p.Dial, DisableKeepAlives: true}).RoundTrip(request)
}

// AdminAPI returns a client for the agent's loopback, with the management token.
func (p *Pod) AdminAPI() rig.API { return rig.NewAPI(p.HTTPAddr(), p) }

// IsUp reports whether the agent runs.
func (p *Pod) IsUp() bool { return p.Process != nil && p.Running() }

// HasStarted reports whether Consul itself has come up in the latest process.
func (p *Pod) HasStarted() bool { return p.Logged("Consul agent running") }

// StopIfUp stops the agent if it runs.
func (p *Pod) StopIfUp() {
	if p.IsUp() {
		p.Stop()
	}
}

// StartIfDown starts the agent unless it runs, and gives it a moment to join.
func (p *Pod) StartIfDown() {
	if p.IsUp() {
		return
	}
	p.Deployment.Start(p)
	p.lostData = false
	_ = rig.Until(3*time.Second, func() error {
		if !p.Logged("Synced with") {
			return errors.New("it may have nobody to join")
		}
		return nil
	})
}

// HasRaftData reports whether the pod has a raft directory that does not count as lost.
func (p *Pod) HasRaftData() bool {
	_, err := os.Stat(filepath.Join(p.DataDir, "raft"))
	return err == nil && !p.lostData
}

// MovedTo returns the same agent on a new host, with its volume or without.
func (p *Pod) MovedTo(name string, withVolume bool) *Pod {
	p.Kill()
	moved := p.Deployment.AddPod(name, p.Settings)
	p.lostData = true
	if moved.Settings["client_addr"] == p.Addr.String() {
		moved.Settings["client_addr"] = moved.Addr.String()
	}
	moved.Marker = p.Marker
	if withVolume {
		Must(p.T, os.Rename(p.DataDir, moved.DataDir))
	}
	return moved
}

// CopyDisk keeps a copy of the data directory, taken while the agent is paused.
func (p *Pod) CopyDisk() {
	p.Signal(syscall.SIGSTOP)
	p.Shell("cp -Rp data old-data").Exits(0)
	p.Signal(syscall.SIGCONT)
}

// KillAndRestoreDisk puts back what CopyDisk kept.
func (p *Pod) KillAndRestoreDisk() {
	p.Kill()
	Must(p.T, errors.Join(os.RemoveAll(p.DataDir), os.Rename(p.Path("old-data"), p.DataDir)))
}
