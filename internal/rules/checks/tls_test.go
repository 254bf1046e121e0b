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
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	own := ca.Issue(pki.Spec{Name: serverName})
	sound := own.Files(ca)
	with := func(name, content string) map[string]string {
		files := own.Files(ca)
		files[name] = content
		return files
	}
	later := func(f *agent.Facts) { f.Request.StartsLater = true }
	judgeSituations(t, map[string]situation{
		"off":                        {says: saying("TLS is off")},
		"sound":                      {args: "-server", hcl: verifyAll, files: sound, says: saying("valid until " + own.Expiry())},
		"missing":                    {hcl: `ca_file = "gone.pem"`, want: fails, says: saying("ca_file gone.pem does not exist", "a.hcl")},
		"missing, for gRPC alone":    {hcl: `tls { grpc { ca_file = "gone.pem" } }`, want: fails},
		"not mounted for prepare":    {hcl: `ca_file = "/tls/ca.pem"`, adjust: later, want: "warn tls-file"},
		"mounted for prepare":        {hcl: `ca_file = "/data/ca.pem"`, adjust: later, want: fails},
		"in a Secret":                {hcl: `ca_file = "/secret/ca.pem", verify_outgoing = true`, says: saying("could not check", "is in a Secret")},
		"not PEM":                    {hcl: pemFiles, files: with("ca.pem", "hunter2"), want: fails, says: saying("no PEM certificate")},
		"PEM for a path":             {json: `{"cert_file": "cert.pem", "key_file": "-----BEGIN hunter2"}`, files: sound, want: fails, says: saying("not a path")},
		"another key":                {hcl: pemFiles, files: with("key.pem", ca.KeyPEM), want: fails, says: saying("key.pem", "not the key of cert.pem")},
		"ca_path":                    {hcl: `ca_path = "cas"`, files: with("cas/sub/a.pem", ca.CertPEM)},
		"a key in ca_path":           {hcl: `ca_path = "cas"`, files: with("cas/key.pem", ca.KeyPEM), want: fails, says: saying("cas/key.pem")},
		"ca_file beats ca_path":      {hcl: `ca_file = "ca.pem", ca_path = "gone"`, files: sound},
		"incoming, no certificate":   {hcl: `ca_file = "ca.pem", verify_incoming = true`, files: sound, want: fails, says: saying("cert_file and key_file")},
		"incoming, no key":           {hcl: `ca_file = "ca.pem", cert_file = "cert.pem", verify_incoming = true`, files: sound, want: fails, says: saying("no key_file")},
		"incoming with auto_encrypt": {args: "-retry-join=10.0.0.2", hcl: `ca_file = "ca.pem", verify_incoming = true, auto_encrypt { tls = true }`, files: sound, says: saying("will issue")},
		"incoming with auto_config":  {hcl: `ca_file = "ca.pem", verify_incoming = true, auto_config { enabled = true }`, files: sound},
		"HCP supplies the files":     {hcl: `verify_incoming = true, cloud { resource_id = "x" }`},
		"outgoing, no CA":            {hcl: `verify_outgoing = true`, want: fails, says: saying("no ca_file")},
		"half a pair":                {hcl: `cert_file = "cert.pem"`, want: "warn tls-file", says: saying("no key_file")},
		"HTTPS, no certificate":      {args: "-https-port=8501", want: "warn tls-file", says: saying("ports.https")},

		"new beats old in one file":  {hcl: `ca_file = "gone.pem", tls { defaults { ca_file = "ca.pem" } }`, files: sound},
		"old beats new from earlier": {hcl: `tls { defaults { ca_file = "gone.pem" } }`, json: `{"ca_file": "ca.pem"}`, files: sound},
		"a protocol beats defaults":  {hcl: `tls { https { ca_file = "gone.pem" } }`, json: `{"ca_file": "ca.pem"}`, files: sound, want: fails},
		"old incoming spares gRPC":   {hcl: "verify_incoming = true\ntls {\nhttps {" + pemFiles + "}\ninternal_rpc {" + pemFiles + "}\n}", files: sound},
		"new incoming does not": {
			hcl: "tls {\ndefaults { verify_incoming = true, ca_file = \"ca.pem\" }\nhttps {" + pemFiles + "}\ninternal_rpc {" + pemFiles + "}\n}", files: sound,
			want: fails, says: saying("for tls.grpc"),
		},
	})
}

func TestOwnCertificate(t *testing.T) {
	const expiry, rejected = "warn tls-expiry", "warn tls-rejected"
	ca, oldCA := pki.NewCA(pki.Spec{Name: "our CA"}), pki.NewCA(pki.Spec{Name: "our CA", Until: -pki.Day})
	server := func(own, trusted pki.Pair, want string, says ...string) situation {
		return situation{args: "-server", hcl: verifyAll, files: own.Files(trusted), want: want, says: says}
	}
	until := func(days pki.Spec) pki.Pair {
		days.Name = serverName
		return ca.Issue(days)
	}
	expired, soon := until(pki.Spec{Until: -pki.Day}), until(pki.Spec{Until: 13 * pki.Day})
	middle := ca.Issue(pki.Spec{Name: "middle", IsCA: true})
	below := middle.Issue(pki.Spec{Name: serverName})
	chained := below
	chained.CertPEM += middle.CertPEM
	client := ca.Issue(pki.Spec{Name: "client.dc1.consul"})
	judgeSituations(t, map[string]situation{
		"expired":              server(expired, ca, expiry, "expired on "+expired.Expiry()),
		"in 13 days":           server(soon, ca, expiry, "expires on "+soon.Expiry()),
		"in 15 days":           server(until(pki.Spec{Until: 15 * pki.Day}), ca, ""),
		"not valid yet":        server(until(pki.Spec{From: pki.Day}), ca, expiry, "not valid before"),
		"an expired CA":        server(oldCA.Issue(pki.Spec{Name: serverName}), oldCA, expiry, "the CA in ca.pem expired"),
		"an old CA beside":     server(until(pki.Spec{}), pki.Pair{CertPEM: oldCA.CertPEM + ca.CertPEM}, ""),
		"a client's name":      server(client, ca, rejected, "client.dc1.consul", "need "+serverName),
		"another CA":           server(until(pki.Spec{}), pki.NewCA(pki.Spec{Name: "other CA"}), rejected, "our CA", "other CA"),
		"no intermediate":      server(below, ca, rejected, "middle"),
		"with intermediate":    server(chained, ca, ""),
		"for servers only":     server(until(pki.Spec{Uses: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}), ca, rejected, "without clientAuth"),
		"a client may have it": {hcl: verifyAll, files: client.Files(ca)},
		"names not verified":   {args: "-server", hcl: pemFiles + "verify_outgoing = true", files: client.Files(ca)},
		"another datacenter":   {args: "-server -datacenter=dc2", hcl: verifyAll, files: until(pki.Spec{}).Files(ca), want: rejected, says: saying("need server.dc2.consul")},
		"a server with none":   {args: "-server", hcl: `ca_file = "ca.pem", verify_outgoing = true`, files: client.Files(ca), want: rejected},
	})
}

func TestHandshakes(t *testing.T) {
	const rejected = "warn tls-rejected"
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	files := ca.Issue(pki.Spec{Name: "client"}).Files(ca)
	chain, stale := []*x509.Certificate{ca.Cert}, []*x509.Certificate{ca.Issue(pki.Spec{Name: serverName, Until: -pki.Day}).Cert}
	shaken := func(hcl string, h consulapi.Handshake, err error, want string, says ...string) situation {
		server := serverAt("server-0", 2, 0)
		server.Raft, server.TLS, server.NoRaft = nil, h, err
		server.NeedsTLS, server.HasNoTLS = errors.Is(err, io.EOF) && hcl == "", errors.Is(err, io.EOF) && hcl != ""
		return situation{args: "-retry-join=10.0.0.2", hcl: hcl, files: files, seen: []diagnosis.ObservedAgent{server}, want: want, says: says}
	}
	const onlyCA = `ca_file = "ca.pem", verify_outgoing = true` + "\n"
	bad := errors.New("bad certificate")
	judgeSituations(t, map[string]situation{
		"sound":          shaken(verifyAll, consulapi.Handshake{Chain: chain}, nil, "", "handshake with server server-0 succeeds"),
		"silent":         shaken(verifyAll, consulapi.Handshake{}, consulapi.ErrNoAnswer, "", "could not check"),
		"untrusted":      shaken(verifyAll, consulapi.Handshake{Chain: chain, Untrusted: bad}, nil, rejected, "refuses the certificate of server-0"),
		"theirs expired": shaken(verifyAll, consulapi.Handshake{Chain: stale, Untrusted: bad}, nil, "warn tls-expiry", "server-0 expired on"),
		"ours refused":   shaken(verifyAll, consulapi.Handshake{Chain: chain, Refused: bad}, nil, rejected, "refuses", "cert.pem"),
		"we have none":   shaken(onlyCA, consulapi.Handshake{Chain: chain, Refused: bad}, nil, rejected, "auto_encrypt"),
		"auto_encrypt":   shaken(onlyCA+"auto_encrypt { tls = true }", consulapi.Handshake{Chain: chain, Refused: bad}, nil, "", "yet to be issued"),
		"they have none": shaken(verifyAll, consulapi.Handshake{}, io.EOF, rejected, "has none"),
		"we speak plain": shaken("", consulapi.Handshake{}, io.EOF, rejected, "plain text"),
	})
}
