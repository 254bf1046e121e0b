//go:build linux

package checks

import (
	"testing"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/e2e"
)

func TestAddressFaults(t *testing.T) {
	second := func(prefix string) func(*e2e.Node) { return func(n *e2e.Node) { e2e.Must(n.T, n.AddAddress(prefix)) } }
	address := func(status bootstrap.Status, dies string, says []string, args ...string) fault {
		return fault{args: args, check: "address", status: status, says: says, dies: dies}
	}
	with := func(setUp func(*e2e.Node), f fault) fault {
		f.setUp = setUp
		return f
	}
	const eth9 = `{{ GetInterfaceIP "eth9" }}`
	runFaults(t, map[string]fault{
		"two private addresses": with(second("10.78.0.5/24"),
			address("fail", "Multiple private IPv4", []string{"10.77.0.10, 10.78.0.5", "-advertise"})),
		"two, and an advertise": with(second("10.78.0.5/24"),
			address("ok", "", []string{"10.78.0.5"}, "-advertise=10.78.0.5")),
		"two, and a bind": with(second("10.78.0.5/24"),
			address("ok", "", []string{"10.78.0.5"}, "-bind=10.78.0.5")),
		"a public one beside":     with(second("203.0.113.5/24"), address("ok", "", []string{"10.77.0.10"})),
		"advertise a NAT address": address("ok", "", []string{"10.77.0.200"}, "-advertise=10.77.0.200"),
		"template":                address("ok", "", []string{"10.77.0.10"}, `-bind={{ GetInterfaceIP "eth0" }}`),
		"bind, no such interface": address("fail", "bind_addr cannot be empty",
			[]string{"eth9", "eth0 (10.77.0.10)"}, "-bind="+eth9),
		"advertise, no such one": with(second("10.78.0.5/24"),
			address("fail", "Multiple private IPv4", []string{"eth9", "eth0 (10.77.0.10"}, "-advertise="+eth9)),
		"broken template": address("fail", "bind_addr", []string{"template"}, "-bind={{ Nothing }}"),
		"address that the host lacks": address("fail", "cannot assign requested address",
			[]string{"does not have", "10.77.0.200", "-bind"}, "-bind=10.77.0.200"),
		"client address it lacks": address("fail", "cannot assign requested address", []string{"-client"},
			"-client=10.77.0.200"),
		"host name": address("fail", "bind_addr", []string{"not an IP address"}, "-bind=host"),
		"wildcard advertise": address("fail", "Advertise address cannot be", []string{"wildcard"},
			"-advertise=0.0.0.0"),
		"serf port in use": with(func(n *e2e.Node) {
			n.Listen(8301)
		}, address("fail", "address already in use", []string{"8301", "ports.serf_lan"})),
		"HTTP port in use": with(func(n *e2e.Node) {
			n.Listen(8500)
		}, address("fail", "address already in use", []string{"8500", "ports.http"})),
		"server port, on a client": with(func(n *e2e.Node) { n.Listen(8300) }, address("ok", "", nil)),
		"HTTP on a unix socket": with(func(n *e2e.Node) {
			n.Listen(8500)
		}, address("ok", "", nil, `-hcl=addresses { http = "unix://http.sock" }`)),
		"IPv6": with(second("fd77::5/64"),
			address("ok", "", []string{"fd77::5"}, "-bind=[::]", "-advertise=FD77::5")),
		"IPv6 in brackets": address("fail", "invalid ip address", []string{"without brackets"},
			"-advertise=[fd77::5]"),
		"IPv6 wildcard, none public": address("fail", "No public IPv6", []string{"no public IPv6"}, "-bind=::"),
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
