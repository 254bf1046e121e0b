//go:build linux

package e2e

import (
	"archive/zip"
	"os"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/consul-init/consul-init/test/pki"
	"github.com/consul-init/consul-init/test/rig"
)

func TestSettingFaults(t *testing.T) {
	rejected := func(says, dies string, args ...string) fault {
		return fault{args: args, check: "config", status: "fail", code: "consul-rejects", says: words(says), dies: dies}
	}
	const variable = "unexpanded-variable"
	faults := map[string]fault{
		"variable in the name":      {args: words("-node=$(NODE_NAME)"), check: "arguments", status: "warn", code: variable, says: words("$(NODE_NAME)")},
		"variable in the address":   {args: words("-bind=${POD_IP}"), check: "address", status: "fail", code: variable, says: words("${POD_IP}"), dies: "bind_addr"},
		"variable in the log level": {args: words("-log-level=$(LEVEL)"), check: "config", status: "fail", code: variable, dies: "Invalid log level"},
		"a multiplier of 0":         rejected("raft_multiplier cannot be 0", "raft_multiplier cannot be 0", "-hcl=performance { raft_multiplier = 0 }"),
		"an unknown key":            rejected("no_such_key", "invalid config key", `-hcl=no_such_key = "hunter2"`),
		"a flag that is wrong":      rejected("retry_interval_wan", "invalid duration", "-retry-interval-wan=5", "-encrypt="+k32),
		"a broken join template":    {args: words("-retry-join={{ GetPrivateIP"), check: "peers", status: "fail", says: words("retry_join"), dies: "retry_join"},
		"a broken WAN template":     {args: words("-server", "-retry-join-wan={{ Nothing }}"), check: "address", status: "fail", says: words("WAN"), dies: "retry_join_wan"},
		"a PID file, no directory":  {args: words("-pid-file=run/pid"), check: "config", status: "fail", code: "file-unwritable", says: words("pid_file"), dies: "pid file"},
		"a log, no directory": {
			args: words("-log-file=logs/consul.log"), check: "config", status: "fail", code: "file-unwritable", says: words("log_file", "logs"), dies: "no such file",
		},
		"two listeners on one port": {
			args: words("-http-port=8301"), check: "address", status: "fail", code: "port-in-use", says: words("ports.serf_lan", "ports.http"), dies: "address already in use",
		},
		"8503 in use on a server": {
			args: words("-server"), setUp: func(n *node) { n.listen(8503) },
			check: "address", status: "fail", code: "port-in-use", says: words("8503", "ports.grpc_tls"), dies: "address already in use",
		},
		"a server away for too long": {
			args: words("-server"), files: map[string]string{"data/server_metadata.json": `{"last_seen_unix": 1500000000}`},
			check: "data-dir", status: "warn", code: "server-too-old", says: words("2017-07-14", "keep the data"),
		},
		"config in the data directory": {
			args: words("-config-dir=data"), files: map[string]string{"data/a.hcl": ""}, check: "data-dir", status: "warn", code: "data-dir-is-config-dir",
		},
		"systemd, and nothing to join": {
			setUp: func(n *node) { n.env = words("NOTIFY_SOCKET=" + n.path("notify")) }, check: "peers", status: "warn", code: "never-ready",
		},
		"nothing to join": {args: words("-server", "-bootstrap-expect=3"), check: "bootstrap", status: "warn", code: "no-peers"},
		"damaged persisted tokens": {
			args: words("-hcl=acl { enable_token_persistence = true }"), files: map[string]string{"data/acl-tokens.json": `{"agent": "hunter2`},
			check: "acl", status: "warn", code: "acl-token-file",
		},
	}
	if oldConsul {
		// It has no such listener, and runs on without its log.
		faults["8503 in use on a server"] = fault{args: words("-server"), setUp: func(n *node) { n.listen(8503) }, check: "address", status: "ok"}
		faults["a log, no directory"] = fault{args: words("-log-file=logs/consul.log"), check: "config", status: "warn", code: "file-unwritable"}
	}
	runFaults(t, faults)
}

// A newer Consul might know the word, so run leaves the verdict to it.
func TestMisspeltSettingIsNamedBeforeConsulDies(t *testing.T) {
	n := newWorld(t).node("host", "-retry-jion=x")
	n.finds("arguments", "warn", "did you mean -retry-join?")
	n.run().logs("did you mean -retry-join?").logs("flag provided but not defined")

	n.args[len(n.args)-1] = "-config-file=" + n.write("a.json", `{"retry_joni": ["x"]}`)
	n.finds("config", "fail", "consul validate says", "retry_joni", "a.json")
	n.run().logs("did you mean retry_join?").logs("invalid config key")
}

// consul validate gets the flags and HCL as JSON, and must take all that the agent takes.
func TestValidateAcceptsWhatTheAgentAccepts(t *testing.T) {
	n := newWorld(t).node("host", strings.Fields(`-config-dir=config -server -bootstrap-expect=1 -ui -ui-content-path=/x/ -rejoin -log-json=false
		-node-meta=rack:a:1 -node-meta=zone:b -recursor=10.77.0.1 -retry-max=0 -retry-interval-wan=5s -dns-port=-1 -raft-protocol=3 -protocol=2
		-allow-write-http-from=10.0.0.0/8 -alt-domain=other -check_output_max_size=1024 -serf-lan-bind=0.0.0.0 -log-rotate-duration=1h
		-enable-local-script-checks -disable-host-node-id -max-query-time=1m -encrypt=`+k32)...)
	n.write("config/a.json", `{"services": [{"name": "a", "checks": [{"ttl": "5s"}]}, {"name": "b", "meta": {"x": "y"}}], "bootstrap_expect": 3}`)
	n.write("config/b.hcl", `
		services { name = "c", port = 1, connect { sidecar_service { proxy { upstreams { destination_name = "a", local_bind_port = 9 } } } } }
		services { name = "d", tags = ["one"], check { args = ["sh", "-c", "test -d ${HOME}"], interval = "1h" } }
		watches = [{ type = "key", key = "a", args = ["true"] }]
		connect { enabled = true, ca_config { leaf_cert_ttl = "72h" } }
		http_config { response_headers { A = "b" } }
		config_entries {
		  bootstrap { kind = "proxy-defaults", name = "global", config { protocol = "http" }, mesh_gateway { mode = "local" } }
		  bootstrap { kind = "service-router", name = "a", routes = [{ match { http { path_prefix = "/" } }, destination { service = "b" } }] }
		}`)
	if report := n.drawsNoWarning(); !has(report, "config", "ok", "consul validate accepts") {
		t.Errorf("Consul was not asked: %v", report.Findings)
	}
	n.run().up()
}

const (
	ownTLSFiles = `-hcl=ca_file = "ca.pem", cert_file = "cert.pem", key_file = "key.pem"`
	mutualTLS   = `-hcl=verify_incoming = true, verify_server_hostname = true`
	serversName = "server.dc1.consul"
)

func TestTLSFaults(t *testing.T) {
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	own, soon := ca.Issue(pki.Spec{Name: serversName}), ca.Issue(pki.Spec{Name: serversName, Until: 3 * pki.Day})
	broken := func(file, content, says, dies string, args ...string) fault {
		files := own.Files(ca)
		if files[file] = content; content == "" {
			delete(files, file)
		}
		return fault{args: args, files: files, check: "tls", status: "fail", code: "tls-file", says: words(says), dies: dies}
	}
	linked := broken("cas/..1/ca.pem", ca.CertPEM, "cas/..data", "is a directory", `-hcl=ca_path = "cas"`)
	linked.setUp = func(n *node) { must(n.w.t, os.Symlink("..1", n.path("cas/..data"))) }
	faults := map[string]fault{
		"no CA":                    broken("ca.pem", "", "ca.pem does not exist", "no such file", ownTLSFiles),
		"no key":                   broken("key.pem", "", "key.pem does not exist", "no such file", ownTLSFiles),
		"a CA that is no PEM":      broken("ca.pem", "junk", "no PEM", "parse PEM", ownTLSFiles),
		"another key":              broken("key.pem", ca.KeyPEM, "not the key of cert.pem", "does not match", ownTLSFiles),
		"incoming, no certificate": broken("cert.pem", "", "cert_file and key_file", "VerifyIncoming", `-hcl=ca_file = "ca.pem", verify_incoming = true`),
		"outgoing, no CA":          broken("ca.pem", "", "ca_file", "VerifyOutgoing", `-hcl=verify_outgoing = true`),
		"a Secret as ca_path":      linked,
		"expires soon":             {args: words(ownTLSFiles), files: soon.Files(ca), check: "tls", status: "warn", code: "tls-expiry", says: words(soon.Expiry())},
		"half a pair":              {args: words(`-hcl=cert_file = "gone.pem"`), check: "tls", status: "warn", code: "tls-file"},
		"sound":                    {args: words("-server", ownTLSFiles, mutualTLS), files: own.Files(ca), check: "tls", status: "ok"},
	}
	if !oldConsul {
		const missing = `-hcl=tls { defaults { ca_file = "gone.pem" } }`
		faults["a later old key wins"] = fault{args: words(missing, ownTLSFiles), files: own.Files(ca), check: "tls", status: "ok"}
		faults["a later new key wins"] = broken("gone.pem", "", "gone.pem", "no such file", ownTLSFiles, missing)
		faults["gRPC with TLS"] = fault{
			args: words(ownTLSFiles, "-grpc-port=8502"), files: own.Files(ca),
			check: "config", status: "fail", code: "consul-rejects", says: words("ports.grpc_tls"), dies: "no longer supports TLS",
		}
	}
	runFaults(t, faults)
}

// withWAL gives the node the raft log of a newer server.
func (n *node) withWAL() *node {
	archive, err := zip.OpenReader("../../internal/consul/raftlog/testdata/wal/elected.zip")
	must(n.w.t, err)
	defer archive.Close()
	must(n.w.t, os.CopyFS(n.data, archive))
	return n
}

func TestTLSKeyOfAnotherUser(t *testing.T) {
	needsUsers(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	runFaults(t, map[string]fault{"root's key": {
		args: words(ownTLSFiles), files: ca.Issue(pki.Spec{Name: serversName}).Files(ca),
		check: "tls", status: "fail", code: "tls-file", says: words("key.pem", "root (uid 0)", "uid 100"), dies: "permission denied",
		setUp: func(n *node) {
			must(n.w.t, os.Chmod(n.path("key.pem"), 0o600))
			must(n.w.t, os.Chown(n.Dir, 100, 1000))
			n.user = &syscall.Credential{Uid: 100, Gid: 1000}
		},
	}})
}

// No Consul that the tests can have keeps a WAL, so none is started here.
func TestWALOfAnotherUserOrServer(t *testing.T) {
	needsUsers(t)
	n := newWorld(t).node("host", "-server").withWAL()
	held, err := bbolt.Open(n.path("data/raft/wal/wal-meta.db"), 0o644, nil)
	must(t, err)
	n.run().exits(78, "in use by a running agent", "wal-meta.db")
	must(t, held.Close())

	for _, name := range words("data", "data/raft") {
		must(t, os.Chown(n.path(name), 100, 1000))
	}
	n.user = &syscall.Credential{Uid: 100, Gid: 1000}
	n.run().exits(78, "raft/wal belongs to root", "uid 100")
}

func TestRenamedClientIsNotCalledAClone(t *testing.T) {
	n := newWorld(t).node("host", "-node=before")
	n.prepare().exits(0)
	n.args = append(n.args, "-node=after")
	n.finds("node-id", "warn", "renamed or this disk is a clone", "consul force-leave -prune before")
}

// Gossip still lists the ID that the operator has just discarded.
func TestRestoredIDIsNoFault(t *testing.T) {
	w := newWorld(t)
	server, client := w.soleServer(), w.client("worker-1").plain()
	w.joined(server, client)
	client.Kill()
	client.write("data/node-id", someID)
	if report := client.comesToSay("node-id", "ok", "handed over"); report.NodeID.Value != someID || hasCode(report, "name-held") {
		t.Errorf("the restored ID is doubted: %v", report.Findings)
	}
}

func TestMissingPodNameIsNotCalledASeed(t *testing.T) {
	w := newWorld(t)
	n := w.node("server-0", "-server", "-bootstrap-expect=3", "-retry-join=server-0", "-retry-join=server-1", "-retry-join=server-2")
	w.DNS.Serve(rig.Records("server-1"+rig.Domain, w.bare("server-1").Addr))
	n.finds("peers", "warn", "server-2: NXDOMAIN")
	if n.run().logs("server-2: NXDOMAIN").logs("starting all the same").Logged("a seed name") {
		t.Errorf("it speaks of a seed:\n%s", n.Output())
	}
}

func TestFailureBesideTheAgentLeavesItsTerminationMessage(t *testing.T) {
	c := newWorld(t).container()
	log := c.terminationLog()
	c.tool(nil, "wait", "--timeout=100ms").exits(69)
	if message := c.read(log); message != "" {
		t.Errorf("wait wrote %q", message)
	}
	c.tool(nil, "run", "--", tools.Consul, "agent").exits(78)
	if message := c.read(log); !strings.Contains(message, "data-dir") {
		t.Errorf("run wrote %q", message)
	}
}
