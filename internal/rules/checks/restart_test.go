package checks_test

import (
	"crypto/x509"
	"errors"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/test/pki"
)

func besideTheAgent(f *agent.Facts) { f.Replaces = 4711 }

func TestARestartFailsOnWhatKeepsTheAgentOut(t *testing.T) {
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	otherCA := pki.NewCA(pki.Spec{Name: "other CA"})
	withCertificate := func(issuer pki.Pair, spec pki.Spec, want string) situation {
		return situation{args: "-server", hcl: verifyAll, files: issuer.Issue(spec).Files(ca), adjust: besideTheAgent, want: want}
	}
	serversOnly := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}

	own := ca.Issue(pki.Spec{Name: serverName})
	among := func(want string, refusals ...error) situation {
		s := withCertificate(ca, pki.Spec{Name: serverName}, want)
		for i, refusal := range refusals {
			server := serverAt("peer", byte(2+i), 2, 2, 3)
			server.TLS = consulapi.Handshake{Chain: []*x509.Certificate{own.Cert}, Refused: refusal}
			s.seen = append(s.seen, server)
		}
		return s
	}
	refused := errors.New("tls: bad certificate")

	const token = `acl { enabled = true, tokens { agent = "hunter2" } }`
	judgeSituations(t, map[string]situation{
		"sound":              withCertificate(ca, pki.Spec{Name: serverName}, ""),
		"about to expire":    withCertificate(ca, pki.Spec{Name: serverName, Until: pki.Day}, "warn tls-expiry"),
		"expired":            withCertificate(ca, pki.Spec{Name: serverName, Until: -pki.Day}, "fail tls-expiry"),
		"another datacenter": withCertificate(ca, pki.Spec{Name: "server.dc2.consul"}, "fail tls-rejected"),
		"another CA":         withCertificate(otherCA, pki.Spec{Name: serverName}, "fail tls-rejected"),
		"no clientAuth":      withCertificate(ca, pki.Spec{Name: serverName, Uses: serversOnly}, "fail tls-rejected"),
		"all servers refuse": among("fail tls-rejected", refused, refused),
		"one server refuses": among("warn tls-rejected", refused, nil),
		"expired, and only for HTTPS": {
			hcl:    "tls { https {" + pemFiles + "} }",
			files:  ca.Issue(pki.Spec{Name: serverName, Until: -pki.Day}).Files(ca),
			adjust: besideTheAgent,
			want:   "warn tls-expiry",
		},
		"a client that cannot register": {
			hcl:    token,
			token:  admission(consulapi.MayNotRegister),
			adjust: besideTheAgent,
			want:   "fail acl-token-denied",
		},
		"a server votes all the same": {
			args:   "-server",
			hcl:    token,
			token:  admission(consulapi.MayNotRegister),
			adjust: besideTheAgent,
			want:   "warn acl-token-denied",
		},
	})
}
