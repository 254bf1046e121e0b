package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/kin"
)

// RPCTLS is nil for an agent that speaks RPC in plain text.
func (l Local) RPCTLS() *consulapi.TLS {
	rpc := l.Config.RPC()
	if !rpc.VerifyOutgoing.V && !l.Config.AutoTLS() {
		return nil
	}
	secure := consulapi.TLS{CAFile: rpc.CAFile.V, CAPath: rpc.CAPath.V}
	if rpc.HasCertificate() {
		secure.CertFile, secure.KeyFile = rpc.CertFile.V, rpc.KeyFile.V
	}
	if rpc.VerifyServerHostname.V {
		secure.ServerName = l.Config.ServerName()
	}
	return &secure
}

// MayReadTLSFiles is false if one is at fault, or is a pipe that Consul must get unread.
func (l Local) MayReadTLSFiles() bool {
	if l.Skips(CheckTLS) {
		return !l.Config.TLS().InUse
	}
	return !slices.ContainsFunc(l.TLS, func(c Credentials) bool { return len(c.Faults) > 0 })
}

// KinAsker asks servers as the agent would.
func (l Local) KinAsker() kin.Asker {
	return kin.Asker{TLS: l.RPCTLS(), Mute: l.RPCTLS() != nil && !l.MayReadTLSFiles()}
}

// OwnAPI returns where the agent's own host reaches its HTTP API. The settings
// have no port if there is no way in.
func (l Local) OwnAPI() (addr netip.Addr, settings consulapi.Settings) {
	for _, listener := range l.Network.Listeners {
		switch port, files := int(listener.Addr.Port()), l.Config.TLS(); {
		case settings.HTTPPort > 0:
		case listener.Name == "http":
			addr, settings = listener.Addr.Addr(), consulapi.Settings{HTTPPort: port}
		case listener.Name == "https" && l.MayReadTLSFiles():
			secure := consulapi.TLS{CAFile: files.CAFile, CAPath: files.CAPath, CertFile: files.CertFile, KeyFile: files.KeyFile}
			addr, settings = listener.Addr.Addr(), consulapi.Settings{HTTPSPort: port, TLS: secure}
		}
	}
	if addr.IsUnspecified() {
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	return addr, settings
}
