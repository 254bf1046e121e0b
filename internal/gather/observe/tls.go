package observe

import (
	"context"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
)

// shakeHands tries TLS with a server's RPC port, as the agent would.
func (o *observer) shakeHands(server diagnosis.Member, answer *raftAnswer) {
	ctx, cancel := o.oneQuestion()
	defer cancel()

	// The name in a server's certificate has its own datacenter, which may not be ours.
	rpc := o.rpc
	if rpc.TLS.ServerName != "" {
		settings := *rpc.TLS
		settings.ServerName = "server." + server.Datacenter + "." + strings.TrimSuffix(o.Config.Domain.V, ".")
		rpc.TLS = &settings
	}

	handshake, err := rpc.ShakeHands(ctx, server.RaftAddr)
	if !o.Config.RPC().VerifyOutgoing.V {
		handshake.Untrusted = nil // the agent takes any certificate
	}
	answer.handshake = handshake
	answer.hasNoTLS = o.Config.SpeaksTLS() && server.Alive && !server.OffersTLS && neterr.Dropped(err)
}

// refusesPlainText reports whether the server drops the plain text that the agent would send it.
// statusErr is the error of the status calls.
func (o *observer) refusesPlainText(ctx context.Context, server diagnosis.Member, statusErr error) bool {
	if !server.OffersTLS || !o.speaksPlainTextTo(server) {
		return false
	}
	if o.rpc.TLS == nil {
		return neterr.Dropped(statusErr)
	}

	// The status calls went over TLS, so they do not tell.
	plain := consulapi.RPC{ConnectTime: o.limits.connect}
	_, err := plain.Status(ctx, server.RaftAddr)
	return neterr.Dropped(err)
}

// speaksPlainTextTo is true only if the agent is sure not to use TLS with the server.
func (v viewpoint) speaksPlainTextTo(server diagnosis.Member) bool {
	c := v.Config
	switch {
	case c.SpeaksTLS():
		return false
	case c.Incomplete() || c.Cloud.V != "": // settings that we cannot see may turn TLS on
		return false
	case c.RPC().HasCA(): // older versions speak TLS as soon as they have a CA
		return !consulcli.ParseVersion(server.Version).Before(1, 14)
	}
	return true
}
