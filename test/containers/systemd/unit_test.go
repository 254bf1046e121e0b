//go:build containers

package systemd_test

import (
	"strings"
	"testing"
)

const (
	// A server that joins itself, since Consul tells systemd that it is ready only after a join.
	loneServer = `server = true, bootstrap = true, retry_join = ["10.87.0.1"]`
	// The peers of this one never come.
	newServer = `server = true, bootstrap_expect = 3, retry_join = ["10.87.0.2", "10.87.0.3"]`

	check   = "consul-init check --unit consul"
	envFile = "/etc/consul.d/consul.env"
)

// install does all that the page says but the restart.
func (h host) install() {
	h.t.Helper()
	h.run(strings.Replace(h.printed("Install"), " &&\n  sudo systemctl restart consul", "", 1))
}

func (h host) mainPID() string { return h.run("systemctl show --value --property MainPID consul") }

func TestInstallBesideThePackagedAgentAndUndoIt(t *testing.T) {
	h := newHost(t, loneServer)
	h.run("systemctl start consul")
	h.await("consul kv put kept yes")
	h.says("0", h.printed("Install"), "for a restart of the agent with PID "+h.mainPID())
	h.says("0", "systemd-analyze verify --man=no consul.service 2>&1 | (! grep consul); journalctl -t consul", "consul-init")
	h.says("0", "consul-init wait --voter --timeout=1m; consul kv get kept", "yes")

	// The page's restart stops at `wait --can-stop`, since the only server cannot be spared.
	before := h.mainPID()
	h.says("69", strings.ReplaceAll(h.printed("Restart"), "--timeout=2m", "--timeout=1s"), "without an outage")
	if h.mainPID() != before {
		t.Error("the only server was restarted")
	}

	h.run(h.printed("Undo it"))
	h.await("consul kv get kept")
	h.says("1", "systemctl cat consul | grep consul-init")
}

func TestCheckTakesAllFromTheUnit(t *testing.T) {
	h := newHost(t, loneServer)
	h.install()
	h.write("/etc/systemd/system/consul.service.d/own.conf", `[Service]
SupplementaryGroups=keys
AmbientCapabilities=CAP_NET_BIND_SERVICE
ExecStart=
ExecStart=/usr/local/bin/consul-init run --skip=acl -- /usr/bin/consul agent -node=%H -dns-port=53 -config-dir=/etc/consul.d/ $FLAGS`)
	h.run("systemctl daemon-reload; systemctl start consul")
	h.says("0", check+" --strict --skip=gossip-key", "-node=vm", "its ports are free", "acl: skipped", "gossip-key: skipped")
	h.says("0", "CONSUL_INIT_REQUIRE_ENCRYPTION=true CONSUL_INIT_FORMAT=json "+check, `"ok": true`)

	h.write(envFile, "CONSUL_INIT_REQUIRE_ENCRYPTION=true")
	h.says("78", check, "gossip-key")
	h.write(envFile, "CONSUL_INIT_GOSSIP_KEY_FILE=/etc/consul.d/gossip.key")
	h.run("umask 077; consul keygen > /etc/consul.d/gossip.key")
	h.says("78", check, "/etc/consul.d/gossip.key", "permission denied")
	h.run("chgrp keys /etc/consul.d/gossip.key; chmod g+r /etc/consul.d/gossip.key")
	h.says("0", check)

	// systemd stands in for another program that holds the port.
	h.write("/etc/systemd/system/other.socket", "[Socket]\nListenStream=127.0.0.1:9500\nAccept=yes")
	h.run("systemctl start other.socket")
	h.write(envFile, "FLAGS=-http-port=9500")
	h.says("78", check, "127.0.0.1:9500, is in use")

	h.says("78", "consul-init check --unit nonesuch", "there is no nonesuch.service")
	h.says("64", "consul-init check --unit systemd-journald", "does not show the `consul agent` command")
	h.says("64", check+" -- consul agent", "Drop one")
	h.says("64", "setpriv --reuid 1000 "+check, "Run it with sudo")
}

func TestCheckOfAnotherBindAddress(t *testing.T) {
	h := newHost(t, loneServer)
	h.install()
	h.run("systemctl start consul; ip address add 10.87.0.9/32 dev lo")
	h.write("/etc/consul.d/moved.hcl", `bind_addr = "10.87.0.9"`)
	h.says("0", check+" --strict --skip=gossip-key", "advertises 10.87.0.9", "former vm at 10.87.0.1:8301")
}

func TestTheAddressComesLate(t *testing.T) {
	h := newHost(t, loneServer)
	h.install()
	h.run("ip address del 10.87.0.1/32 dev lo; systemctl start --no-block consul")
	// systemd's default would give up at the fifth start.
	h.await(`test "$(systemctl show --value --property NRestarts consul)" -gt 5`)
	h.says("0", h.printed("When a start is refused"), "does not have the address 10.87.0.1", "Bind one of its own")
	h.run("ip address add 10.87.0.1/32 dev lo")
	h.await("systemctl is-active consul")
}

func TestNothingIsLeft(t *testing.T) {
	const followUps = "grep -al 'follow-u[p]' /proc/[0-9]*/cmdline"
	h := newHost(t, newServer)
	h.install()
	h.write("/etc/systemd/system/consul.service.d/once.conf", "[Service]\nRestart=no")
	for _, end := range []string{"systemctl stop consul", "systemctl kill --kill-who=main --signal=KILL consul"} {
		h.run("systemctl daemon-reload; systemctl start --no-block consul")
		h.await("consul members && " + followUps)
		h.run(end)
		h.await("! systemctl is-active consul && ! test -e /sys/fs/cgroup/system.slice/consul.service && ! " + followUps)
	}
}

func TestReloadAndStopDuringTheWait(t *testing.T) {
	h := newHost(t, `server = true, bootstrap_expect = 3, retry_join = ["consul.test"]`)
	h.install()
	h.run("systemctl start --no-block consul")
	h.await("systemctl show --property StatusText consul | grep consul.test")
	waiting := h.mainPID()
	h.run(h.printed("While it waits"))
	h.says("0", "systemctl show consul", "ActiveState=activating", "\nMainPID="+waiting+"\n")
	h.says("0", "systemctl stop consul; systemctl show consul", "ActiveState=inactive", "Result=success")
}
