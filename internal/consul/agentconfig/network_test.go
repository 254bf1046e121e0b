package agentconfig

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/host/machine"
)

type hostWith struct {
	machine.Network
	interfaces machine.Interfaces
}

func (h hostWith) Interfaces() (machine.Interfaces, error) { return h.interfaces, nil }

func TestIsSelf(t *testing.T) {
	addrs := []netip.Addr{netip.MustParseAddr("10.0.0.1"), netip.MustParseAddr("fd00::1")}
	host := hostWith{interfaces: machine.Interfaces{{Name: "eth0", Up: true, Addrs: addrs}}}
	for _, c := range []struct{ args, self, others string }{
		{"", "10.0.0.1:8301 [fd00::1]:8301 127.0.1.1:8301", "10.0.0.2:8301 10.0.0.1:9301"},
		{"-advertise=192.0.2.9 -serf-lan-port=9301", "192.0.2.9:9301 10.0.0.1:9301", "10.0.0.1:8301"},
		{"-bind=127.0.0.2", "127.0.0.2:8301", "127.0.0.3:8301 10.0.0.1:8301"},
		{"-serf-lan-bind=10.0.0.1", "10.0.0.1:8301", "127.0.0.1:8301"},
	} {
		network := Load(machine.Local(), strings.Fields(c.args), nil).Network(host)
		for addr := range strings.FieldsSeq(c.self + " " + c.others) {
			if got := network.IsSelf(netip.MustParseAddrPort(addr)); got != strings.Contains(c.self, addr) {
				t.Errorf("with %q, IsSelf(%s) = %v", c.args, addr, got)
			}
		}
	}
}
