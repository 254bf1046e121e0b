//go:build linux

package faults

import (
	"syscall"
	"testing"

	"github.com/consul-init/consul-init/test/e2e"
	"github.com/consul-init/consul-init/test/pki"
)

const verifyOutgoing = "-hcl=verify_outgoing = true"

// serverWithTLS starts a cluster of one that verifies its peers, and publishes it.
func serverWithTLS(w *e2e.World, files map[string]string, args ...string) *e2e.Node {
	server := w.Node("server-0", append(args, "-server", "-bootstrap", e2e.OwnTLSFiles, e2e.MutualTLS, verifyOutgoing)...)
	w.Publish(server)
	return server.WithFiles(files).Plain().WaitLog("New leader elected")
}

// clientWithTLS starts a client whose own files are sound.
func clientWithTLS(w *e2e.World, ca pki.Pair, args ...string) *e2e.Node {
	client := w.Client("worker-1", append(args, e2e.OwnTLSFiles, e2e.MutualTLS, verifyOutgoing)...)
	return client.WithFiles(ca.Issue(pki.Spec{Name: "client.dc1.consul"}).Files(ca)).Plain().WaitUp()
}

func TestAClientWithCertificatesButNoVerifyOutgoing(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	server := serverWithTLS(w, ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca))
	client := w.Client("worker-1", e2e.OwnTLSFiles).WithFiles(ca.Issue(pki.Spec{Name: "client.dc1.consul"}).Files(ca))
	client.Plain().WaitUp()
	waitReadFails("dc1", client, "rpc error")
	server.WaitLog("Non-TLS connection attempted")

	if e2e.OldConsul { // some old versions speak TLS with such settings, so only the outcome is sure
		client.DoctorSays(78, "a consistent read through this agent fails")
		return
	}
	const says = "worker-1 speaks RPC in plain text"
	client.DoctorSays(78, says, "Set verify_outgoing")
	client.ComesToSay("tls", "fail", says)
}

func TestAServerWhoseNameIsOnlyInTheSubject(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	server := serverWithTLS(w, ca.Issue(pki.Spec{Name: e2e.ServersName, NoSAN: true}).Files(ca))
	client := clientWithTLS(w, ca)
	if e2e.OldConsul { // its Go still goes by the common name
		waitReadWorks("dc1", client)
		return
	}
	waitReadFails("dc1", client, "legacy Common Name")

	client.DoctorSays(78, "(tls-rejected)", "legacy Common Name")
	server.Finds("tls", "fail", "its common name does not count")
}

func TestADomainThatTheCertificatesDoNotHave(t *testing.T) {
	w := e2e.NewWorld(t)
	const domain = "-domain=test.internal"
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	server := serverWithTLS(w, ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca), domain)
	client := clientWithTLS(w, ca, domain)
	waitReadFails("dc1", client, "not server.dc1.test.internal")

	client.DoctorSays(78, "(tls-rejected)", "-domain=test.internal")
	server.Finds("tls", "fail", "need server.dc1.test.internal")
}

func TestACertificateFileWithoutItsIntermediate(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	intermediate := ca.Issue(pki.Spec{Name: "issuing CA", IsCA: true})
	server := serverWithTLS(w, intermediate.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca))
	client := clientWithTLS(w, ca)
	waitReadFails("dc1", client, "unknown authority")

	client.DoctorSays(78, "(tls-rejected)", `issued by "issuing CA"`)
	server.Finds("tls", "fail", "add the intermediate certificates to cert_file")
}

// The server's files are sound, but it still serves the certificate that it started with.
func TestACertificateThatIsRenewedButNotReloaded(t *testing.T) {
	w := e2e.NewWorld(t)
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	server := serverWithTLS(w, ca.Issue(pki.Spec{Name: e2e.ServersName, Until: -pki.Day}).Files(ca))
	server.WithFiles(ca.Issue(pki.Spec{Name: e2e.ServersName}).Files(ca))
	client := clientWithTLS(w, ca)
	waitReadFails("dc1", client, "certificate has expired")

	server.DoctorSays(78, "the certificate of server-0 expired", "reload the agent")
	client.DoctorSays(78, "the certificate of server-0 expired", "reload the agent")

	server.Signal(syscall.SIGHUP)
	waitReadWorks("dc1", client)
	server.DoctorSays(0)
}
