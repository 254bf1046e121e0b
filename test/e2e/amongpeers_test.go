//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/hashicorp/consul/api"

	"github.com/consul-init/consul-init/bootstrap"
	"github.com/consul-init/consul-init/test/pki"
	"github.com/consul-init/consul-init/test/rig"
)

// comesToSay repeats the dry run, since on a busy machine a peer may answer too late.
func (n *node) comesToSay(check string, status bootstrap.Status, says ...string) (report bootstrap.Report) {
	n.w.t.Helper()
	n.w.until(fmt.Sprintf("%s of %s says %q", status, check, says), func() error {
		var printed string
		// Skipping config spares each round the start of consul validate.
		if report, printed = n.check("--skip=config"); holdsAll(printed, managementToken) || holdsAll(printed, "hunter2") {
			n.w.t.Fatalf("a token is shown:\n%s", printed)
		} else if !has(report, check, status, says...) {
			return errors.New(printed)
		}
		return nil
	})
	return report
}

func (n *node) warnsOf(check, code string, says ...string) *node {
	n.w.t.Helper()
	if report := n.comesToSay(check, "warn", says...); !report.OK || !hasCode(report, code) {
		n.w.t.Fatalf("want the warning %s and no failure: %v", code, report.Findings)
	}
	return n
}

// preparesWith waits for the same of a real start, which asks less and for a shorter time.
func (n *node) preparesWith(says string) *node {
	n.w.t.Helper()
	n.w.until("prepare says "+says, func() error {
		if !n.prepare().exits(0).Logged(says) {
			return errors.New(n.Output())
		}
		return nil
	})
	return n
}

func (n *node) given(files map[string]string) *node {
	for name, content := range files {
		n.write(name, content)
	}
	return n
}

func TestPeersOfAnotherDatacenterOrWithoutUDP(t *testing.T) {
	w := newWorld(t)
	server := w.soleServer()
	w.client("server-1", "-server", "-datacenter=dc2").warnsOf("cluster", "datacenter-mismatch", "is in dc2", "from -datacenter", "is in datacenter dc1").
		plain().up().logs("wrong datacenter")

	client := w.client("worker-1")
	client.comesToSay("cluster", "ok", "1 running server")
	must(t, server.Drop(rig.Filter{Protocol: "udp", Port: 8301}))
	client.warnsOf("cluster", "udp-blocked", "8301", "probes will fail").preparesWith("never over UDP").plain().up()
}

func TestServersThatEachElectThemselves(t *testing.T) {
	w := newWorld(t)
	servers := w.servers("-bootstrap-expect=1")
	w.publish(servers...)
	servers[0].warnsOf("cluster", "several-bootstrap", "each will elect itself")

	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers[:2], asPlainConsul)
	each(servers[:2], func(n *node) { n.logs("New leader elected") })
	w.publish(servers...)
	servers[2].warnsOf("cluster", "several-bootstrap", "server-2", "server-0", "server-1")
	w.client("worker-1").warnsOf("cluster", "cluster-split", "2 clusters", "led by server-0", "led by server-1").preparesWith("2 clusters")
}

func TestServersThatCannotElect(t *testing.T) {
	w := newWorld(t)
	servers := w.servers()
	w.DNS.Serve(rig.OnlySelf(service + rig.Domain))
	each(servers[:2], asPlainConsul)
	each(servers[:2], func(n *node) { n.logs("(LAN) joined") })
	w.publish(servers...)
	last := servers[2]
	last.warnsOf("cluster", "cluster-split", "server-0 knows no other", "server-1 knows no other")

	last.args = append(last.args, "-bootstrap-expect=5")
	last.warnsOf("cluster", "expect-mismatch", "server-2 has 5", "server-0 has 3").preparesWith("server-2 has 5").plain().logs("conflicting expect value")
}

func TestCertificatesThatPeersRefuse(t *testing.T) {
	w := newWorld(t)
	ca, otherCA := pki.NewCA(pki.Spec{Name: "our CA"}), pki.NewCA(pki.Spec{Name: "other CA"})
	server := w.node("server-0", "-server", "-bootstrap", ownTLSFiles, mutualTLS).given(ca.Issue(pki.Spec{Name: serversName}).Files(ca)).plain().up()
	w.publish(server)
	client := func(name string, issuer, trusted pki.Pair) *node {
		return w.client(name, ownTLSFiles, "-hcl=verify_server_hostname = true").given(issuer.Issue(pki.Spec{Name: name}).Files(trusted))
	}
	client("sound", ca, ca).comesToSay("tls", "ok", "handshake with server server-0 succeeds")
	client("wary", ca, otherCA).warnsOf("tls", "tls-rejected", "refuses the certificate of server-0", "our CA").plain().up().logs("unknown authority")
	client("foreign", otherCA, ca).warnsOf("tls", "tls-rejected", "refuses the certificate of foreign").preparesWith("refuses the certificate of foreign").plain().up()
	w.client("plain").warnsOf("tls", "tls-rejected", "plain text")
}

func TestServersWithUnfitCertificatesNeverElect(t *testing.T) {
	t.Parallel()
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	for code, c := range map[string]struct {
		spec         pki.Spec
		says, logged string
	}{
		"tls-expiry":   {pki.Spec{Name: serversName, Until: -pki.Day}, "expired on", "certificate has expired"},
		"tls-rejected": {pki.Spec{Name: "client.dc1.consul"}, "need " + serversName, "not " + serversName},
	} {
		t.Run(code, func(t *testing.T) {
			w := newWorld(t)
			servers := w.servers(ownTLSFiles, mutualTLS)
			w.publish(servers...)
			each(servers, func(n *node) { n.given(ca.Issue(c.spec).Files(ca)) })
			servers[0].warnsOf("tls", code, c.says)
			each(servers, underRun)
			w.until("a server refuses another", func() error {
				if !slices.ContainsFunc(servers, func(n *node) bool { return n.Logged(c.logged) }) {
					return errors.New("not yet")
				}
				return nil
			})
			if leader, _ := servers[0].up().api().Status().Leader(); leader != "" {
				t.Errorf("%s leads", leader)
			}
		})
	}
}

func aclWith(agentToken string) string {
	return fmt.Sprintf(`-hcl=primary_datacenter = "dc1"
		acl { enabled = true, default_policy = "deny", enable_token_persistence = true, tokens { master = %q, agent = %q } }`, managementToken, agentToken)
}

func TestTokenThatTheClusterDoesNotKnow(t *testing.T) {
	w := newWorld(t)
	w.publish(w.node("server-0", "-server", "-bootstrap", aclWith(managementToken)).plain().logs("Synced node info"))
	w.client("stale", aclWith("hunter2")).warnsOf("acl", "acl-token-unknown", "agent token", "-hcl").preparesWith("does not know this agent's").
		plain().up().logs("ACL not found")

	client := w.client("worker-1", aclWith(managementToken))
	client.comesToSay("acl", "ok", "knows the token")
	client.plain().up()
	w.until("the token is set", func() error {
		_, err := client.api().Agent().UpdateAgentACLToken("hunter2", &api.WriteOptions{Token: managementToken})
		return err
	})
	client.stop()
	client.warnsOf("acl", "acl-token-unknown", "acl-tokens.json")
}

func TestServersThatAllJoinOneSeedDrawNoWarning(t *testing.T) {
	t.Parallel()
	ca := pki.NewCA(pki.Spec{Name: "our CA"})
	for _, secure := range []bool{false, true} {
		t.Run(fmt.Sprint("by name with TLS and ACLs: ", secure), func(t *testing.T) {
			w := newWorld(t)
			var servers []*node
			for i := range 3 {
				servers = append(servers, w.node(fmt.Sprint("server-", i), "-server", "-bootstrap-expect=3"))
			}
			join := words("-retry-join=" + servers[0].Addr.String())
			var ofServers, ofClients []string
			if secure {
				w.DNS.Serve(rig.Records("server-0"+rig.Domain, servers[0].Addr))
				join = words("-retry-join=server-0", "-encrypt="+k32, aclWith(managementToken), "-https-port=8501")
				ofServers = words(ownTLSFiles, mutualTLS, "-hcl=auto_encrypt { allow_tls = true }, connect { enabled = true }")
				ofClients = words(`-hcl=ca_file = "ca.pem", verify_server_hostname = true, auto_encrypt { tls = true }`)
			}
			for _, n := range servers {
				n.given(ca.Issue(pki.Spec{Name: serversName}).Files(ca)).args = slices.Concat(n.args, join, ofServers)
			}
			client := w.node("worker-1", slices.Concat(join, ofClients)...).given(ca.Files(ca))

			servers[1].drawsNoWarning()
			for _, n := range servers {
				n.drawsNoWarning()
				n.plain().up()
			}
			servers[0].logs("New leader elected").logs("Synced node info")
			client.drawsNoWarning()
			if secure {
				client.comesToSay("tls", "ok", "accepts the certificate of server")
				client.comesToSay("acl", "ok", "knows the token")
				w.node("worker-2", append(join, ownTLSFiles, mutualTLS)...).given(ca.Issue(pki.Spec{Name: "worker-2"}).Files(ca)).
					comesToSay("acl", "ok", "knows the token")
			}
			servers[2].stop()
			servers[2].drawsNoWarning()
		})
	}
}
