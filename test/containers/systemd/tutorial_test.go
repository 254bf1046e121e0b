//go:build containers

package systemd_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/test/containers/manual"
)

// TestTutorial follows docs/tutorial.md, and then docs/certificates.md on the cluster that it leaves.
func TestTutorial(t *testing.T) {
	s := newSite(t)
	tutorial := manual.Steps(t, "tutorial.md")
	s.follow(tutorial)
	s.expectNodesSynced()
	s.expectClosed()
	s.expectNarrowTokens()
	s.expectSecretsHidden()

	runbook := manual.Steps(t, "certificates.md")
	taken := 0
	under := func(heading string) []manual.Step {
		steps := stepsUnder(t, runbook, heading)
		taken += len(steps)
		return steps
	}
	s.follow(under("See when they end"))
	before := s.serverPIDs()

	renewal := under("Renew the servers' certificates")
	s.follow(renewal)
	s.expectNewCertificatesServed()

	s.follow(under("1. Trust both CAs"))
	s.follow(renewal)
	s.expectNewCertificatesServed()
	s.expectClientReconnects()
	s.follow(under("3. Trust only the new CA"))
	s.follow(stepsUnder(t, tutorial, "10. Check the result"))

	if !maps.Equal(before, s.serverPIDs()) {
		t.Error("a server was restarted, though the runbook only reloads them")
	}
	if taken != len(runbook) {
		t.Errorf("the test ran %d of the runbook's %d blocks", taken, len(runbook))
	}
}

func stepsUnder(t *testing.T, page []manual.Step, heading string) []manual.Step {
	t.Helper()
	steps := slices.DeleteFunc(slices.Clone(page), func(step manual.Step) bool { return step.Heading != heading })
	if len(steps) == 0 {
		t.Fatalf("the page has no commands under %q", heading)
	}
	return steps
}

func (s site) serverPIDs() map[string]string {
	pids := map[string]string{}
	for _, name := range siteServers {
		pids[name] = s.hosts[name].mainPID()
	}
	return pids
}

// withToken returns the host as a caller of its agent who has one of the tutorial's tokens.
func (s site) withToken(name, token string) host {
	h := s.hosts[name]
	h.Shell = h.With("CONSUL_HTTP_TOKEN=" + s.workstation.Run(s.t, "cat ~/consul-cluster/"+token+".token"))
	return h
}

// expectNodesSynced waits for what only an agent's own token can write: its tagged addresses.
func (s site) expectNodesSynced() {
	s.t.Helper()
	for _, name := range siteHosts {
		s.hosts["client-1"].await("consul catalog nodes -detailed | grep lan=" + siteAddresses[name])
	}
}

func (s site) expectClosed() {
	s.t.Helper()
	client := s.hosts["client-1"]
	client.says("1", "consul kv put key value", "Permission denied")
	client.says("1", "consul services register -name=other", "Permission denied")
	client.says("1", "consul keyring -list", "denied")
	client.says("1", "consul members -http-addr=10.0.0.11:8500", "connection refused")

	for _, name := range []string{"server-1", "client-1"} {
		s.withToken(name, "management").says("0", "consul info", "encrypted = true")
	}
}

func (s site) expectNarrowTokens() {
	s.t.Helper()
	s.withToken("client-1", "web").says("1", "consul services register -name=other", "Permission denied")

	const register = `curl --silent --request PUT --header "X-Consul-Token: $CONSUL_HTTP_TOKEN" \
		--data '{"Node": "server-1", "Address": "10.0.0.21"}' 127.0.0.1:8500/v1/catalog/register`
	s.withToken("client-1", "client-1").says("0", register, "Permission denied")

	// The client has had its tokens from its start, so it has never been refused anything.
	s.hosts["client-1"].says("1", "journalctl --unit consul | grep 'blocked by ACLs'")
}

func (s site) expectSecretsHidden() {
	s.t.Helper()
	secrets := strings.Fields(s.workstation.Run(s.t, `cd ~/consul-cluster; cat *.token; cut -d '"' -f 2 gossip.hcl`))
	if len(secrets) != 8 {
		s.t.Fatalf("the workstation has %d secrets, want seven tokens and the gossip key", len(secrets))
	}
	for name, h := range s.hosts {
		visible := h.run(`journalctl; cat "/proc/$(systemctl show --value --property MainPID consul)/cmdline"
			find /root -type f -exec cat {} +`)
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(visible, secret) }) {
			s.t.Errorf("%s has a secret in its journal, the agent's arguments or the user's home", name)
		}
		h.says("1", "setpriv --reuid 1000 --regid 1000 --clear-groups cat /etc/consul.d/tokens.hcl", "Permission denied")
	}
}

// expectNewCertificatesServed compares what each server shows on its RPC port with the workstation's latest file.
func (s site) expectNewCertificatesServed() {
	s.t.Helper()
	for _, name := range siteServers {
		serial := s.workstation.Run(s.t, "openssl x509 -noout -serial -in ~/consul-cluster/"+name+"/server.pem")
		s.hosts[name].await(`{ openssl s_client -connect 127.0.0.1:8300 < /dev/null || true; } |
			openssl x509 -noout -serial | grep -x ` + serial)
	}
}

// expectClientReconnects cuts the client's connections to the servers, since only a new one tries its CAs.
func (s site) expectClientReconnects() {
	s.t.Helper()
	client := s.hosts["client-1"]
	client.says("0", "ss --kill --tcp dport = 8300", "ESTAB")
	client.await("consul catalog services | grep -x web")
}
