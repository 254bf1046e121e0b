package bootstrap

import (
	"io"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/neterr"
)

func addressFindings(a *agent) []Finding {
	findings := failures(a.network.Problems)
	if a.host == nil {
		return orElse(findings, skip("this host's interfaces and ports were not looked at"))
	}
	var lacking []netip.Addr
	for _, listener := range a.network.Listeners {
		switch err := tryListen(listener); {
		case neterr.InUse(err):
			findings = append(findings, fail("Stop what listens there, or change ports."+listener.Name+".",
				"the %s port, %v, is in use", listener.Name, listener.Addr).from(listener.AddrFrom))
		case neterr.NotLocal(err) && !slices.Contains(lacking, listener.Addr.Addr()):
			lacking = append(lacking, listener.Addr.Addr())
			findings = append(findings, fail("Bind one of its own, and give an outside address as -advertise. "+a.host.Describe(),
				"this host does not have the address %v", listener.Addr.Addr()).from(listener.AddrFrom))
		}
		// Any other error may be ours alone: the consul binary can hold capabilities.
	}
	if !a.network.Advertise.IsValid() {
		return orElse(findings, skip("could not check: the config could not be read"))
	}
	return orElse(findings, ok("advertises %v, and its ports are free", a.network.Advertise))
}

// tryListen tries a few times, since another consul-init may be trying too.
func tryListen(listener agentconfig.Listener) (err error) {
	for attempt := range 4 {
		time.Sleep(time.Duration(attempt) * 7 * time.Millisecond)
		var socket io.Closer
		if socket, err = net.Listen("tcp", listener.Addr.String()); err == nil && listener.UDP {
			socket.Close()
			socket, err = net.ListenPacket("udp", listener.Addr.String())
		}
		if err == nil {
			return socket.Close()
		}
		if !neterr.InUse(err) {
			break
		}
	}
	return err
}
