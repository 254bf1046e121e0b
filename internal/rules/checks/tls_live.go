package checks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/host/neterr"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// handshakes reports each server at fault, or else the best answer.
func handshakes(s agent.Start) (findings []finding.Finding) {
	var best []finding.Finding
	for _, h := range s.Peers.Answers.Handshakes {
		switch f := handshake(s, h); {
		case f.Status == finding.StatusWarn:
			findings = append(findings, f.About(h.Server.Name))
		case best == nil || f.Status == finding.StatusOK && best[0].Status != finding.StatusOK:
			best = one(f)
		}
	}
	if len(findings) > 0 {
		// Where every server objects, the fault is this agent's, and once is enough.
		return slices.CompactFunc(findings, func(a, b finding.Finding) bool {
			return a.Hint == b.Hint && len(findings) == len(s.Peers.Answers.Handshakes)
		})
	}
	return best
}

func handshake(s agent.Start, h agent.Handshake) finding.Finding {
	const code = finding.TLSRejected
	rpc, server := s.Config.RPC(), fmt.Sprintf("server %.100s", h.Server.Name)
	hungUp := !h.Known() && !errors.Is(h.Err, consulapi.ErrNoAnswer) && !neterr.Refused(h.Err)
	switch {
	case h.Plain && h.Known():
		return finding.OK("%s takes RPC in plain text", server)
	case h.Plain && neterr.Dropped(h.Err):
		return finding.Warn(code, "Set verify_outgoing and ca_file, with a certificate or auto_encrypt.",
			"this agent speaks RPC in plain text, and %s hangs up on that: it needs TLS", server)
	case !h.Plain && hungUp && h.Server.Tag("use_tls") == "":
		return finding.Warn(code, "Give the servers their certificates before any agent gets verify_outgoing.",
			"this agent needs TLS for RPC, and %s has none", server).From(rpc.VerifyOutgoing.Source)
	case !h.Known():
		return finding.Skip("could not check the handshake with %s: %v", server, h.Err)
	}
	theirs := h.V.Chain[0]
	switch untrusted := h.V.Untrusted != nil && rpc.VerifyOutgoing.V; {
	case untrusted && (s.Now.After(theirs.NotAfter) || s.Now.Before(theirs.NotBefore)):
		return finding.Warn(finding.TLSExpiry, renew, "the certificate of %s %s", server, Validity(theirs, s.Now))
	case untrusted:
		return finding.Warn(code, "Every agent needs the same CA, and under verify_server_hostname a server's certificate must name "+s.Config.ServerName()+".",
			"this agent will refuse the certificate of %s, issued by %.200q: %v", server, theirs.Issuer, h.V.Untrusted).From(cmp.Or(rpc.CAFile.Source, rpc.CAPath.Source))
	case h.V.Refused == nil:
		return finding.OK("the handshake with %s succeeds", server)
	case rpc.HasCertificate():
		return finding.Warn(code, "It needs a valid certificate for clientAuth, from the CA that the servers have.",
			"%s refuses this agent's certificate, %s: %v", server, rpc.CertFile.V, h.V.Refused).From(rpc.CertFile.Source)
	case s.Config.AutoTLS():
		return finding.OK("this agent accepts the certificate of %s, and has yet to be issued its own", server)
	}
	return finding.Warn(code, "Set cert_file and key_file, or use auto_encrypt.",
		"this agent has no certificate, and %s needs one: %v", server, h.V.Refused).From(rpc.VerifyOutgoing.Source)
}
