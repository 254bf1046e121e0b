package agent

import (
	"slices"

	"github.com/consul-init/consul-init/internal/consulapi"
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
