//go:build linux

package checks

import (
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
)

func secondAddress(prefix string) func(*e2e.Node) {
	return func(n *e2e.Node) { e2e.Must(n.T, n.AddAddress(prefix)) }
}

func portInUse(port int) func(*e2e.Node) {
	return func(n *e2e.Node) { n.Listen(port) }
}

func TestAddressFaults(t *testing.T) {
	const eth9 = `{{ GetInterfaceIP "eth9" }}`
	runFaults(t, map[string]fault{
		"two private addresses": {
			setUp:  secondAddress("10.78.0.5/24"),
			check:  "address",
			status: "fail",
			says:   []string{"10.77.0.10, 10.78.0.5", "-advertise"},
			dies:   "Multiple private IPv4",
		},
		"two, and an advertise": {
			args:   []string{"-advertise=10.78.0.5"},
			setUp:  secondAddress("10.78.0.5/24"),
			check:  "address",
			status: "ok",
			says:   []string{"10.78.0.5"},
		},
		"two, and a bind": {
			args:   []string{"-bind=10.78.0.5"},
			setUp:  secondAddress("10.78.0.5/24"),
			check:  "address",
			status: "ok",
			says:   []string{"10.78.0.5"},
		},
		"a public one beside": {
			setUp:  secondAddress("203.0.113.5/24"),
			check:  "address",
			status: "ok",
			says:   []string{"10.77.0.10"},
		},
		"advertise a NAT address": {
			args:   []string{"-advertise=10.77.0.200"},
			check:  "address",
			status: "ok",
			says:   []string{"10.77.0.200"},
		},
		"template": {
			args:   []string{`-bind={{ GetInterfaceIP "eth0" }}`},
			check:  "address",
			status: "ok",
			says:   []string{"10.77.0.10"},
		},
		"bind, no such interface": {
			args:   []string{"-bind=" + eth9},
			check:  "address",
			status: "fail",
			says:   []string{"eth9", "eth0 (10.77.0.10)"},
			dies:   "bind_addr cannot be empty",
		},
		"advertise, no such one": {
			args:   []string{"-advertise=" + eth9},
			setUp:  secondAddress("10.78.0.5/24"),
			check:  "address",
			status: "fail",
			says:   []string{"eth9", "eth0 (10.77.0.10"},
			dies:   "Multiple private IPv4",
		},
		"broken template": {
			args:   []string{"-bind={{ Nothing }}"},
			check:  "address",
			status: "fail",
			says:   []string{"template"},
			dies:   "bind_addr",
		},
		"address that the host lacks": {
			args:   []string{"-bind=10.77.0.200"},
			check:  "address",
			status: "fail",
			says:   []string{"does not have", "10.77.0.200", "-bind"},
			dies:   "cannot assign requested address",
		},
		"client address it lacks": {
			args:   []string{"-client=10.77.0.200"},
			check:  "address",
			status: "fail",
			says:   []string{"-client"},
			dies:   "cannot assign requested address",
		},
		"host name": {
			args:   []string{"-bind=host"},
			check:  "address",
			status: "fail",
			says:   []string{"not an IP address"},
			dies:   "bind_addr",
		},
		"wildcard advertise": {
			args:   []string{"-advertise=0.0.0.0"},
			check:  "address",
			status: "fail",
			says:   []string{"wildcard"},
			dies:   "Advertise address cannot be",
		},
		"serf port in use": {
			setUp:  portInUse(8301),
			check:  "address",
			status: "fail",
			says:   []string{"8301", "ports.serf_lan"},
			dies:   "address already in use",
		},
		"HTTP port in use": {
			setUp:  portInUse(8500),
			check:  "address",
			status: "fail",
			says:   []string{"8500", "ports.http"},
			dies:   "address already in use",
		},
		"server port, on a client": {
			setUp:  portInUse(8300),
			check:  "address",
			status: "ok",
		},
		"HTTP on a unix socket": {
			args:   []string{`-hcl=addresses { http = "unix://http.sock" }`},
			setUp:  portInUse(8500),
			check:  "address",
			status: "ok",
		},
		"IPv6": {
			args:   []string{"-bind=[::]", "-advertise=FD77::5"},
			setUp:  secondAddress("fd77::5/64"),
			check:  "address",
			status: "ok",
			says:   []string{"fd77::5"},
		},
		"IPv6 in brackets": {
			args:   []string{"-advertise=[fd77::5]"},
			check:  "address",
			status: "fail",
			says:   []string{"without brackets"},
			dies:   "invalid ip address",
		},
		"IPv6 wildcard, none public": {
			args:   []string{"-bind=::"},
			check:  "address",
			status: "fail",
			says:   []string{"no public IPv6"},
			dies:   "No public IPv6",
		},
	})
}

// Consul ignores an advertise template that gives nothing, and advertises
// another address than the one that it was told to.
func TestEmptyAdvertiseTemplateWouldAdvertiseTheWrongAddress(t *testing.T) {
	n := e2e.NewWorld(t).Node("host", `-advertise={{ GetInterfaceIP "eth9" }}`)
	n.Finds("address", "fail", "eth9", "eth0 (10.77.0.10)")
	if got := n.Plain().WaitUp().DebugConfig().AdvertiseAddrLAN; got != n.Addr.String() {
		t.Errorf("Consul advertises %s", got)
	}
}
