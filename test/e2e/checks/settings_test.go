//go:build linux

package checks

import (
	"errors"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func TestSettingFaults(t *testing.T) {
	rejected := func(says, dies string, args ...string) fault {
		return fault{
			args:   args,
			check:  "config",
			status: "fail",
			code:   "consul-rejects",
			says:   []string{says},
			dies:   dies,
		}
	}
	const variable = "unexpanded-variable"
	faults := map[string]fault{
		"variable in the name": {
			args:   []string{"-node=$(NODE_NAME)"},
			check:  "arguments",
			status: "warn",
			code:   variable,
			says:   []string{"$(NODE_NAME)"},
		},
		"variable in the address": {
			args:   []string{"-bind=${POD_IP}"},
			check:  "address",
			status: "fail",
			code:   variable,
			says:   []string{"${POD_IP}"},
			dies:   "bind_addr",
		},
		"variable in the log level": {
			args:   []string{"-log-level=$(LEVEL)"},
			check:  "config",
			status: "fail",
			code:   variable,
			dies:   "Invalid log level",
		},
		"a multiplier of 0": rejected("raft_multiplier cannot be 0", "raft_multiplier cannot be 0",
			"-hcl=performance { raft_multiplier = 0 }"),
		"an unknown key": rejected("no_such_key", "invalid config key", `-hcl=no_such_key = "hunter2"`),
		"a flag that is wrong": rejected("retry_interval_wan", "invalid duration", "-retry-interval-wan=5",
			"-encrypt="+e2e.Key32),
		"a broken join template": {
			args:   []string{"-retry-join={{ GetPrivateIP"},
			check:  "peers",
			status: "fail",
			says:   []string{"retry_join"},
			dies:   "retry_join",
		},
		"a broken WAN template": {
			args:   []string{"-server", "-retry-join-wan={{ Nothing }}"},
			check:  "address",
			status: "fail",
			says:   []string{"WAN"},
			dies:   "retry_join_wan",
		},
		"a PID file, no directory": {
			args:   []string{"-pid-file=run/pid"},
			check:  "config",
			status: "fail",
			code:   "file-unwritable",
			says:   []string{"pid_file"},
			dies:   "pid file",
		},
		"a log, no directory": {
			args:   []string{"-log-file=logs/consul.log"},
			check:  "config",
			status: "fail",
			code:   "file-unwritable",
			says:   []string{"log_file", "logs"},
			dies:   "no such file",
		},
		"two listeners on one port": {
			args:   []string{"-http-port=8301"},
			check:  "address",
			status: "fail",
			code:   "port-in-use",
			says:   []string{"ports.serf_lan", "ports.http"},
			dies:   "address already in use",
		},
		"8503 in use on a server": {
			args:   []string{"-server"},
			setUp:  func(n *e2e.Node) { n.Listen(8503) },
			check:  "address",
			status: "fail",
			code:   "port-in-use",
			says:   []string{"8503", "ports.grpc_tls"},
			dies:   "address already in use",
		},
		"a server away for too long": {
			args:   []string{"-server"},
			files:  map[string]string{"data/server_metadata.json": `{"last_seen_unix": 1500000000}`},
			check:  "data-dir",
			status: "warn",
			code:   "server-too-old",
			says:   []string{"2017-07-14", "keep the data"},
		},
		"config in the data directory": {
			args:   []string{"-config-dir=data"},
			files:  map[string]string{"data/a.hcl": ""},
			check:  "data-dir",
			status: "warn",
			code:   "data-dir-is-config-dir",
		},
		"systemd, and nothing to join": {
			setUp:  func(n *e2e.Node) { n.Env = []string{"NOTIFY_SOCKET=" + n.Path("notify")} },
			check:  "peers",
			status: "warn",
			code:   "never-ready",
		},
		"nothing to join": {
			args:   []string{"-server", "-bootstrap-expect=3"},
			check:  "bootstrap",
			status: "warn",
			code:   "no-peers",
		},
		"damaged persisted tokens": {
			args:   []string{"-hcl=acl { enable_token_persistence = true }"},
			files:  map[string]string{"data/acl-tokens.json": `{"agent": "hunter2`},
			check:  "acl",
			status: "warn",
			code:   "acl-token-file",
		},
	}
	if e2e.OldConsul {
		// It has no such listener, and runs on without its log.
		faults["8503 in use on a server"] = fault{
			args:   []string{"-server"},
			setUp:  func(n *e2e.Node) { n.Listen(8503) },
			check:  "address",
			status: "ok",
		}
		faults["a log, no directory"] = fault{
			args:   []string{"-log-file=logs/consul.log"},
			check:  "config",
			status: "warn",
			code:   "file-unwritable",
		}
	}
	runFaults(t, faults)
}

// consul validate gets the flags and HCL as JSON, and must take all that the agent takes.
func TestValidateAcceptsWhatTheAgentAccepts(t *testing.T) {
	n := e2e.NewWorld(t).
		Node("host",
			strings.Fields(`-config-dir=config -server -bootstrap-expect=1 -ui -ui-content-path=/x/ -rejoin -log-json=false
		-node-meta=rack:a:1 -node-meta=zone:b -recursor=10.77.0.1 -retry-max=0
		-retry-interval-wan=5s -dns-port=-1 -raft-protocol=3 -protocol=2
		-allow-write-http-from=10.0.0.0/8 -alt-domain=other -check_output_max_size=1024 -serf-lan-bind=0.0.0.0 -log-rotate-duration=1h
		-enable-local-script-checks -disable-host-node-id -max-query-time=1m -encrypt=`+e2e.Key32)...)
	n.WriteFile("config/a.json",
		`{"services": [{"name": "a", "checks": [{"ttl": "5s"}]}, {"name": "b", "meta": {"x": "y"}}], "bootstrap_expect": 3}`)
	n.WriteFile("config/b.hcl", `
		services { name = "c", port = 1,
		  connect { sidecar_service { proxy { upstreams { destination_name = "a", local_bind_port = 9 } } } } }
		services { name = "d", tags = ["one"], check { args = ["sh", "-c", "test -d ${HOME}"], interval = "1h" } }
		watches = [{ type = "key", key = "a", args = ["true"] }]
		connect { enabled = true, ca_config { leaf_cert_ttl = "72h" } }
		http_config { response_headers { A = "b" } }
		config_entries {
		  bootstrap { kind = "proxy-defaults", name = "global", config { protocol = "http" }, mesh_gateway { mode = "local" } }
		  bootstrap { kind = "service-router", name = "a",
		    routes = [{ match { http { path_prefix = "/" } }, destination { service = "b" } }] }
		}`)
	if report := n.DrawsNoWarning(); !e2e.HasFinding(report, "config", "ok", "consul validate accepts") {
		t.Errorf("Consul was not asked: %v", report.Findings)
	}
	n.Run().WaitUp()
}

// Each of these passes `consul validate`, or is no setting at all.
func TestWhatEndsConsulAsItStarts(t *testing.T) {
	config := func(hcl, says, dies string) fault {
		return fault{args: []string{"-hcl=" + hcl}, check: "config", status: "fail", says: []string{says}, dies: dies}
	}
	runFaults(t, map[string]fault{
		"a log level": config(`log_level = "verbose"`, "log_level cannot be", "log level"),
		"a script check": config(`check { name = "a", args = ["true"], interval = "1s" }`, "script checks are off",
			"Scripts are disabled"),
		"a service's": config(`service { name = "a", check { args = ["true"], interval = "1s" } }`,
			"script checks are off", "Scripts are disabled"),
		"a watch": config(`ports { http = -1 }, watches = [{ type = "nodes", args = ["true"] }]`,
			"watches need the HTTP API", "require an HTTP"),
		"a Unix socket": {
			args:   []string{`-hcl=addresses { http = "unix:///nowhere/consul.sock" }`},
			check:  "config",
			status: "fail",
			code:   "file-unwritable",
			says:   []string{"/nowhere"},
			dies:   "no such file",
		},
		"a client's WAN": {
			args:   []string{"-join-wan=10.77.0.99"},
			check:  "config",
			status: "warn",
			says:   []string{"start_join_wan"},
			dies:   "WAN",
		},
	})
}

func TestWhatEndsAnAgentThatIsNotRoot(t *testing.T) {
	e2e.NeedsUsers(t)
	w := e2e.NewWorld(t)
	user := func(n *e2e.Node) *e2e.Node {
		e2e.Must(t, errors.Join(os.MkdirAll(n.DataDir, 0o755), os.Chown(n.DataDir, 100, 100)))
		n.User = &syscall.Credential{Uid: 100, Gid: 100}
		n.Args = append(n.Args, "-node-id="+e2e.SomeID)
		return n
	}
	consul := w.Bare("programs").Path("consul")
	w.Bare("copier").Launch("cp", e2e.Tools.Consul, consul).Exits(0)
	judge := func(n *e2e.Node, code int, says, dies string) {
		n.Launch(slices.Concat([]string{e2e.Tools.ConsulInit, "check", "--strict", "--", consul, "agent"},
			n.Args)...).Exits(code, says)
		n.Launch(slices.Concat([]string{consul, "agent"}, n.Args)...).WaitLog(dies)
	}
	judge(user(w.Node("low", "-dns-port=53")), 78, "may not listen on the dns port", "permission denied")
	closed := user(w.Node("closed"))
	e2e.Must(t, os.Chmod(closed.WriteFile("data/services/web", "{}"), 0o600))
	judge(closed, 78, "data/services/web belongs to root", "permission denied")
}

func TestDefinitionsAndExposure(t *testing.T) {
	const loneCheck = `-hcl=check { name = "up", ttl = "5s", service_id = "web" }`
	runFaults(t, map[string]fault{
		"a check without its service": {
			args:   []string{loneCheck},
			check:  "config",
			status: "fail",
			code:   "config-invalid",
			says:   []string{`the service "web"`},
			dies:   "does not exist",
		},
		"scripts for anybody": {
			args:   []string{"-enable-script-checks", "-client=0.0.0.0"},
			check:  "config",
			status: "warn",
			code:   "scripts-open",
		},
	})
}
