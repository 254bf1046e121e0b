package agent

import (
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// RPC reaches the servers as the agent will. While a cluster turns TLS on, its agents have certificates and still speak plain text.
func (l Local) RPC() consulapi.RPC {
	rpc := l.Config.RPC()
	if !l.Config.SpeaksTLS() && (!rpc.HasCA() || !rpc.VerifyIncoming.V) {
		return consulapi.RPC{}
	}
	secure := tlsFiles(rpc, rpc)
	if rpc.VerifyServerHostname.V {
		secure.ServerName = l.Config.ServerName()
	}
	return consulapi.RPC{TLS: &secure, Mute: !l.MayReadTLSFiles()}
}

// tlsFiles takes from fallback what p lacks.
func tlsFiles(p, fallback agentconfig.Protocol) (files consulapi.TLS) {
	for _, p := range []agentconfig.Protocol{fallback, p} {
		if p.HasCA() {
			files.CAFile, files.CAPath = p.CAFile.V, p.CAPath.V
		}
		if p.HasCertificate() {
			files.CertFile, files.KeyFile = p.CertFile.V, p.KeyFile.V
		}
	}
	return files
}

// MayReadTLSFiles is false if one is at fault, or is a pipe that Consul must get unread.
func (l Local) MayReadTLSFiles() bool {
	if l.Skips(CheckTLS) {
		return !l.Config.UsesTLS()
	}
	return !slices.ContainsFunc(l.TLS, func(c Credentials) bool { return len(c.Faults) > 0 })
}

// OwnAPI returns where the agent's own host reaches its HTTP API.
func (l Local) OwnAPI() consulapi.Endpoint {
	c := l.Config
	if addr, open := l.Network.Listening("http"); open {
		return consulapi.Endpoint{URL: "http://" + addr.String()}
	}
	if sockets := c.HTTP.Sockets(); len(sockets) > 0 {
		return consulapi.Endpoint{URL: "unix://" + sockets[0]}
	}
	if addr, open := l.Network.Listening("https"); open {
		return consulapi.Endpoint{URL: "https://" + addr.String(), TLS: tlsFiles(c.API(), c.RPC()), Unverifiable: c.AutoTLS() && !c.API().HasCertificate()}
	}
	return consulapi.Endpoint{}
}

// RaftAddr is a server's address in raft.
func (f Facts) RaftAddr() netip.AddrPort {
	return netip.AddrPortFrom(f.Network.Advertise, uint16(f.Config.ServerPort.V))
}
