package checks_test

import (
	"crypto/x509"
	"errors"
	"io"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/test/pki"
)

const (
	serverName = "server.dc1.consul"
	pemFiles   = `ca_file = "ca.pem", cert_file = "cert.pem", key_file = "key.pem"` + "\n"
	verifyAll  = pemFiles + "verify_incoming = true, verify_server_hostname = true\n"
)

func TestTLSFiles(t *testing.T) {
	const fails = "fail tls-file"
	const allButGRPC = "https {" + pemFiles + "}\ninternal_rpc {" + pemFiles + "}\n"
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	own := ca.Issue(pki.Spec{Name: serverName})
	sound := own.Files(ca)
	with := func(name, content string) files {
		changed := own.Files(ca)
		changed[name] = content
		return changed
	}
	later := func(f *agent.Facts) { f.Request.StartsLater = true }

	judgeSituations(t, map[string]situation{
		"off": {says: saying("TLS is off")},
		"sound": {
			args:  "-server",
			hcl:   verifyAll,
			files: sound,
			says:  saying("valid until " + own.Expiry()),
		},
		"missing": {
			hcl:  `ca_file = "gone.pem"`,
			want: fails,
			says: saying("ca_file gone.pem does not exist", "a.hcl"),
		},
		"missing, for gRPC alone": {hcl: `tls { grpc { ca_file = "gone.pem" } }`, want: fails},
		"not mounted for prepare": {
			hcl:    `ca_file = "/tls/ca.pem"`,
			adjust: later,
			want:   "warn tls-file",
		},
		"mounted for prepare": {hcl: `ca_file = "/data/ca.pem"`, adjust: later, want: fails},
		"in a Secret": {
			hcl:  `ca_file = "/secret/ca.pem", verify_outgoing = true`,
			says: saying("could not check", "is in a Secret"),
		},
		"not PEM": {
			hcl:   pemFiles,
			files: with("ca.pem", "hunter2"),
			want:  fails,
			says:  saying("no PEM certificate"),
		},
		"PEM for a path": {
			json:  `{"cert_file": "cert.pem", "key_file": "-----BEGIN hunter2"}`,
			files: sound,
			want:  fails,
			says:  saying("not a path"),
		},
		"another key": {
			hcl:   pemFiles,
			files: with("key.pem", ca.KeyPEM),
			want:  fails,
			says:  saying("key.pem", "not the key of cert.pem"),
		},
		"ca_path": {hcl: `ca_path = "cas"`, files: with("cas/sub/a.pem", ca.CertPEM)},
		"a key in ca_path": {
			hcl:   `ca_path = "cas"`,
			files: with("cas/key.pem", ca.KeyPEM),
			want:  fails,
			says:  saying("cas/key.pem"),
		},
		"ca_file beats ca_path": {hcl: `ca_file = "ca.pem", ca_path = "gone"`, files: sound},
		"incoming, no certificate": {
			hcl:   `ca_file = "ca.pem", verify_incoming = true`,
			files: sound,
			want:  fails,
			says:  saying("cert_file and key_file"),
		},
		"incoming, no key": {
			hcl:   `ca_file = "ca.pem", cert_file = "cert.pem", verify_incoming = true`,
			files: sound,
			want:  fails,
			says:  saying("no key_file"),
		},
		"incoming with auto_encrypt": {
			args:  "-retry-join=10.0.0.2",
			hcl:   `ca_file = "ca.pem", verify_incoming = true, auto_encrypt { tls = true }`,
			files: sound,
			says:  saying("will ask the servers for one"),
		},
		"incoming with auto_config": {
			hcl:   `ca_file = "ca.pem", verify_incoming = true, auto_config { enabled = true }`,
			files: sound,
		},
		"HCP supplies the files": {hcl: `verify_incoming = true, cloud { resource_id = "x" }`},
		"outgoing, no CA": {
			hcl:  `verify_outgoing = true`,
			want: fails,
			says: saying("no ca_file"),
		},
		"half a pair": {
			hcl:  `cert_file = "cert.pem"`,
			want: "warn tls-file",
			says: saying("no key_file"),
		},
		"HTTPS, no certificate": {
			args: "-https-port=8501",
			want: "warn tls-file",
			says: saying("ports.https"),
		},

		"new beats old in one file": {
			hcl:   `ca_file = "gone.pem", tls { defaults { ca_file = "ca.pem" } }`,
			files: sound,
		},
		"old beats new from earlier": {
			hcl:   `tls { defaults { ca_file = "gone.pem" } }`,
			json:  `{"ca_file": "ca.pem"}`,
			files: sound,
		},
		"a protocol beats defaults": {
			hcl:   `tls { https { ca_file = "gone.pem" } }`,
			json:  `{"ca_file": "ca.pem"}`,
			files: sound,
			want:  fails,
		},
		"old incoming spares gRPC": {
			hcl:   "verify_incoming = true\ntls {\n" + allButGRPC + "}",
			files: sound,
		},
		"new incoming does not": {
			hcl:   "tls {\ndefaults { verify_incoming = true, ca_file = \"ca.pem\" }\n" + allButGRPC + "}",
			files: sound,
			want:  fails,
			says:  saying("for tls.grpc"),
		},
	})
}

func TestOwnCertificate(t *testing.T) {
	const expiry = "warn tls-expiry"
	const rejected = "warn tls-rejected"
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	oldCA := pki.NewCA(pki.Spec{Name: "our CA", Until: -pki.Day})
	serverCert := func(spec pki.Spec) pki.Pair {
		spec.Name = serverName
		return ca.Issue(spec)
	}
	expired := serverCert(pki.Spec{Until: -pki.Day})
	soon := serverCert(pki.Spec{Until: 13 * pki.Day})
	middle := ca.Issue(pki.Spec{Name: "middle", IsCA: true})
	below := middle.Issue(pki.Spec{Name: serverName})
	chained := below
	chained.CertPEM += middle.CertPEM
	client := ca.Issue(pki.Spec{Name: "client.dc1.consul"})

	judgeSituations(t, map[string]situation{
		"expired": {
			args:  "-server",
			hcl:   verifyAll,
			files: expired.Files(ca),
			want:  expiry,
			says:  saying("expired on " + expired.Expiry()),
		},
		"in 13 days": {
			args:  "-server",
			hcl:   verifyAll,
			files: soon.Files(ca),
			want:  expiry,
			says:  saying("expires on " + soon.Expiry()),
		},
		"in 15 days": {
			args:  "-server",
			hcl:   verifyAll,
			files: serverCert(pki.Spec{Until: 15 * pki.Day}).Files(ca),
		},
		"not valid yet": {
			args:  "-server",
			hcl:   verifyAll,
			files: serverCert(pki.Spec{From: pki.Day}).Files(ca),
			want:  expiry,
			says:  saying("not valid before"),
		},
		"an expired CA": {
			args:  "-server",
			hcl:   verifyAll,
			files: oldCA.Issue(pki.Spec{Name: serverName}).Files(oldCA),
			want:  expiry,
			says:  saying("the CA in ca.pem expired"),
		},
		"an old CA beside": {
			args:  "-server",
			hcl:   verifyAll,
			files: serverCert(pki.Spec{}).Files(pki.Pair{CertPEM: oldCA.CertPEM + ca.CertPEM}),
		},
		"a client's name": {
			args:  "-server",
			hcl:   verifyAll,
			files: client.Files(ca),
			want:  rejected,
			says:  saying("client.dc1.consul", "need "+serverName),
		},
		"another CA": {
			args:  "-server",
			hcl:   verifyAll,
			files: serverCert(pki.Spec{}).Files(pki.NewCA(pki.Spec{Name: "other CA"})),
			want:  rejected,
			says:  saying("our CA", "other CA"),
		},
		"no intermediate": {
			args:  "-server",
			hcl:   verifyAll,
			files: below.Files(ca),
			want:  rejected,
			says:  saying("middle"),
		},
		"with intermediate": {args: "-server", hcl: verifyAll, files: chained.Files(ca)},
		"for servers only": {
			args:  "-server",
			hcl:   verifyAll,
			files: serverCert(pki.Spec{Uses: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}).Files(ca),
			want:  rejected,
			says:  saying("without clientAuth"),
		},
		"a client may have it": {hcl: verifyAll, files: client.Files(ca)},
		"names not verified": {
			args:  "-server",
			hcl:   pemFiles + "verify_outgoing = true",
			files: client.Files(ca),
		},
		"another datacenter": {
			args:  "-server -datacenter=dc2",
			hcl:   verifyAll,
			files: serverCert(pki.Spec{}).Files(ca),
			want:  rejected,
			says:  saying("need server.dc2.consul"),
		},
		"a server with none": {
			args:  "-server",
			hcl:   `ca_file = "ca.pem", verify_outgoing = true`,
			files: client.Files(ca),
			want:  rejected,
		},
	})
}

func TestHandshakes(t *testing.T) {
	const rejected = "warn tls-rejected"
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	certs := ca.Issue(pki.Spec{Name: "client"}).Files(ca)
	chain := []*x509.Certificate{ca.Cert}
	stale := []*x509.Certificate{ca.Issue(pki.Spec{Name: serverName, Until: -pki.Day}).Cert}

	handshake := func(h consulapi.Handshake) []diagnosis.ObservedAgent {
		server := serverAt("server-0", 2, 0)
		server.Raft = nil
		server.TLS = h
		return []diagnosis.ObservedAgent{server}
	}
	failing := func(err error) diagnosis.ObservedAgent {
		server := serverAt("server-0", 2, 0)
		server.Raft = nil
		server.RaftErr = err
		return server
	}
	silent := failing(consulapi.ErrNoAnswer)
	hasNoTLS := failing(io.EOF)
	hasNoTLS.HasNoTLS = true
	needsTLS := failing(io.EOF)
	needsTLS.NeedsTLS = true

	const join = "-retry-join=10.0.0.2"
	const onlyCA = `ca_file = "ca.pem", verify_outgoing = true` + "\n"
	bad := errors.New("bad certificate")

	judgeSituations(t, map[string]situation{
		"sound": {
			args:  join,
			hcl:   verifyAll,
			files: certs,
			seen:  handshake(consulapi.Handshake{Chain: chain}),
			says:  saying("handshake with server server-0 succeeds"),
		},
		"silent": {
			args:  join,
			hcl:   verifyAll,
			files: certs,
			seen:  []diagnosis.ObservedAgent{silent},
			says:  saying("could not check"),
		},
		"untrusted": {
			args:  join,
			hcl:   verifyAll,
			files: certs,
			seen:  handshake(consulapi.Handshake{Chain: chain, Untrusted: bad}),
			want:  rejected,
			says:  saying("refuses the certificate of server-0"),
		},
		"theirs expired": {
			args:  join,
			hcl:   verifyAll,
			files: certs,
			seen:  handshake(consulapi.Handshake{Chain: stale, Untrusted: bad}),
			want:  "warn tls-expiry",
			says:  saying("server-0 expired on"),
		},
		"ours refused": {
			args:  join,
			hcl:   verifyAll,
			files: certs,
			seen:  handshake(consulapi.Handshake{Chain: chain, Refused: bad}),
			want:  rejected,
			says:  saying("refuses", "cert.pem"),
		},
		"we have none": {
			args:  join,
			hcl:   onlyCA,
			files: certs,
			seen:  handshake(consulapi.Handshake{Chain: chain, Refused: bad}),
			want:  rejected,
			says:  saying("auto_encrypt"),
		},
		"auto_encrypt": {
			args:  join,
			hcl:   onlyCA + "auto_encrypt { tls = true }",
			files: certs,
			seen:  handshake(consulapi.Handshake{Chain: chain, Refused: bad}),
			says:  saying("the servers issue its own"),
		},
		"they have none": {
			args:  join,
			hcl:   verifyAll,
			files: certs,
			seen:  []diagnosis.ObservedAgent{hasNoTLS},
			want:  rejected,
			says:  saying("has none"),
		},
		"we speak plain": {
			args:  join,
			files: certs,
			seen:  []diagnosis.ObservedAgent{needsTLS},
			want:  rejected,
			says:  saying("plain text"),
		},
	})
}
