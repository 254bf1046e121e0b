//go:build linux

package checks

import (
	"bytes"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
)

func TestTLSFaults(t *testing.T) {
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	own := ca.Issue(pki.Spec{Name: e2e.ServersName})
	soon := ca.Issue(pki.Spec{Name: e2e.ServersName, Until: 3 * pki.Day})
	broken := func(file, content, says, dies string, args ...string) fault {
		files := own.Files(ca)
		files[file] = content
		if content == "" {
			delete(files, file)
		}
		return fault{
			args:   args,
			files:  files,
			check:  "tls",
			status: "fail",
			code:   "tls-file",
			says:   []string{says},
			dies:   dies,
		}
	}
	linked := broken("cas/..1/ca.pem", ca.CertPEM, "cas/..data", "is a directory", `-hcl=ca_path = "cas"`)
	linked.setUp = func(n *e2e.Node) { e2e.Must(n.T, os.Symlink("..1", n.Path("cas/..data"))) }
	faults := map[string]fault{
		"no CA":               broken("ca.pem", "", "ca.pem does not exist", "no such file", e2e.OwnTLSFiles),
		"no key":              broken("key.pem", "", "key.pem does not exist", "no such file", e2e.OwnTLSFiles),
		"a CA that is no PEM": broken("ca.pem", "junk", "no PEM", "parse PEM", e2e.OwnTLSFiles),
		"another key": broken("key.pem", ca.KeyPEM, "not the key of cert.pem", "does not match",
			e2e.OwnTLSFiles),
		"incoming, no certificate": broken("cert.pem", "", "cert_file and key_file", "VerifyIncoming",
			`-hcl=ca_file = "ca.pem", verify_incoming = true`),
		"outgoing, no CA":     broken("ca.pem", "", "ca_file", "VerifyOutgoing", `-hcl=verify_outgoing = true`),
		"a Secret as ca_path": linked,
		"expires soon": {
			args:   []string{e2e.OwnTLSFiles},
			files:  soon.Files(ca),
			check:  "tls",
			status: "warn",
			code:   "tls-expiry",
			says:   []string{soon.Expiry()},
		},
		"half a pair": {args: []string{`-hcl=cert_file = "gone.pem"`}, check: "tls", status: "warn", code: "tls-file"},
		"sound": {
			args:   []string{"-server", e2e.OwnTLSFiles, e2e.MutualTLS},
			files:  own.Files(ca),
			check:  "tls",
			status: "ok",
		},
	}
	if !e2e.OldConsul {
		const missing = `-hcl=tls { defaults { ca_file = "gone.pem" } }`
		faults["a later old key wins"] = fault{
			args:   []string{missing, e2e.OwnTLSFiles},
			files:  own.Files(ca),
			check:  "tls",
			status: "ok",
		}
		faults["a later new key wins"] = broken("gone.pem", "", "gone.pem", "no such file", e2e.OwnTLSFiles, missing)
		faults["gRPC with TLS"] = fault{
			args:   []string{e2e.OwnTLSFiles, "-grpc-port=8502"},
			files:  own.Files(ca),
			check:  "config",
			status: "fail",
			code:   "consul-rejects",
			says:   []string{"ports.grpc_tls"},
			dies:   "no longer supports TLS",
		}
	}
	runFaults(t, faults)
}

func TestTLSKeyOfAnotherUser(t *testing.T) {
	e2e.NeedsUsers(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	runFaults(t, map[string]fault{"root's key": {
		args:   []string{e2e.OwnTLSFiles},
		files:  ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca),
		check:  "tls",
		status: "fail",
		code:   "tls-file",
		says:   []string{"key.pem", "root (uid 0)", "uid 100"},
		dies:   "permission denied",
		setUp: func(n *e2e.Node) {
			e2e.Must(n.T, os.Chmod(n.Path("key.pem"), 0o600))
			e2e.Must(n.T, os.Chown(n.Dir, 100, 1000))
			n.User = &syscall.Credential{Uid: 100, Gid: 1000}
		},
	}})
}

// Whether Consul takes one depends on the Go that built it.
func TestACAWithANegativeSerialNumber(t *testing.T) {
	n := e2e.NewWorld(t).Node("host", `-hcl=ca_file = "ca.pem"`)
	ca := pki.NewCA(pki.Spec{Name: "old"}).Cert
	serial, err := asn1.Marshal(ca.SerialNumber)
	e2e.Must(t, err)
	// Nobody checks the signature of a CA.
	ca.Raw[bytes.Index(ca.Raw, append([]byte{2, 1, 2}, serial...))+5] = 0x81
	n.WriteFile("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Raw})))
	n.WarnsOf("tls", "tls-file", "negative serial number")
	n.Run()
	if e2e.OldConsul {
		n.WaitUp()
	} else {
		n.WaitLog("negative serial number")
	}
}

func TestCertificatesThatPeersRefuse(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	otherCA := pki.NewCA(pki.Spec{Name: "other CA"})
	server := w.Node("server-0", "-server", "-bootstrap", e2e.OwnTLSFiles, e2e.MutualTLS).
		WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca)).Plain().WaitUp()
	w.Publish(server)
	client := func(name string, issuer, trusted pki.Pair) *e2e.Node {
		return w.Client(name, e2e.OwnTLSFiles, "-hcl=verify_server_hostname = true").
			WithFiles(issuer.Issue(pki.Spec{Name: name}).Files(trusted))
	}
	client("sound", ca, ca).ComesToSay("tls", "ok", "handshake with server server-0 succeeds")
	client("distrusting", ca, otherCA).WarnsOf("tls", "tls-rejected", "refuses the certificate of server-0", "our CA").
		Plain().WaitUp().WaitLog("unknown authority")
	client("foreign", otherCA, ca).WarnsOf("tls", "tls-rejected", "refuses the certificate of foreign").
		PreparesWith("refuses the certificate of foreign").Plain().WaitUp()
	w.Client("plain").WarnsOf("tls", "tls-rejected", "plain text")
}

func TestServersWithUnfitCertificatesNeverElect(t *testing.T) {
	t.Parallel()
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	for code, c := range map[string]struct {
		spec         pki.Spec
		says, logged string
	}{
		"tls-expiry":   {pki.Spec{Name: e2e.ServersName, Until: -pki.Day}, "expired on", "certificate has expired"},
		"tls-rejected": {pki.Spec{Name: "client.dc1.consul"}, "need " + e2e.ServersName, "not " + e2e.ServersName},
	} {
		t.Run(code, func(t *testing.T) {
			w := e2e.NewWorld(t)
			servers := w.Servers(e2e.OwnTLSFiles, e2e.MutualTLS)
			w.Publish(servers...)
			for _, n := range servers {
				n.WithFiles(ca.Issue(c.spec).Files(ca))
			}
			servers[0].WarnsOf("tls", code, c.says)
			for _, n := range servers {
				n.Run()
			}
			w.Until("a server refuses another", func() error {
				if !slices.ContainsFunc(servers, func(n *e2e.Node) bool { return n.Logged(c.logged) }) {
					return errors.New("not yet")
				}
				return nil
			})
			if leader, _ := servers[0].WaitUp().API().Status().Leader(); leader != "" {
				t.Errorf("%s leads", leader)
			}
		})
	}
}

// With the TLS settings of HashiCorp's deployment guide, a client has its certificate only in memory.
func TestClientsWithAutoEncrypt(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	servers := w.Servers(e2e.OwnTLSFiles, e2e.MutualTLS, e2e.ACLWith(e2e.ManagementToken), "-retry-interval=1s",
		"-hcl=auto_encrypt { allow_tls = true }, connect { enabled = true }, autopilot { cleanup_dead_servers = false }")
	w.Publish(servers...)
	for _, n := range servers {
		n.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca)).Plain()
	}
	servers[0].WaitLog("Synced node info")
	// A new leader serves requests a moment before it can judge one for a certificate.
	w.Until("the leader has made its CA", func() error {
		for _, n := range servers {
			if strings.Contains(n.Output(), "initialized primary datacenter CA") {
				return nil
			}
		}
		return errors.New("not yet")
	})
	client := func(name, token string, args ...string) *e2e.Node {
		return w.Client(name,
			append(args, e2e.ACLWith(token),
				`-hcl=ca_file = "ca.pem", verify_server_hostname = true, auto_encrypt { tls = true }`)...).
			WithFiles(ca.Files(ca))
	}
	client("none", "").WarnsOf("acl", "auto-encrypt-refused", "has no token").Plain().WaitLog("Permission denied").Kill()
	client("stale", "hunter2").WarnsOf("acl", "acl-token-unknown", "agent token").PreparesWith("does not know this agent's").
		Plain().WaitLog("ACL not found").Kill()

	reader := tokenFor(servers[0], "reader", `node_prefix "" { policy = "read" }`)
	client("reader", reader).WarnsOf("acl", "auto-encrypt-refused", "lacks node:write").Plain().WaitLog("Permission denied").Kill()

	usual := client("usual", e2e.ManagementToken)
	usual.ComesToSay("acl", "ok", "allows the agent token node:write")
	httpsOnly := client("https-only", e2e.ManagementToken, "-http-port=-1", "-https-port=8501")
	closed := client("closed", e2e.ManagementToken, "-http-port=-1")
	clients := []*e2e.Node{usual, httpsOnly}
	for _, n := range append(clients, closed) {
		n.Plain()
	}
	for _, n := range clients {
		w.RepeatUntil(0, func() *e2e.Node {
			return n.Tool(nil, "doctor", "--strict")
		}, "leads 3 voters", "Run doctor beside a server")
	}
	closed.WaitUp().DoctorSays(78, "could not check whether there is a leader", "CONSUL_HTTP_ADDR")

	servers[2].Kill()
	for _, n := range clients {
		n.DoctorSays(78, "(no-fault-tolerance)", servers[2].Addr.String())
	}
	servers[1].Kill()
	usual.DoctorSays(78, "there is no leader; 1 server of 3 expected runs", "nothing answers for", "On server-0")
}
