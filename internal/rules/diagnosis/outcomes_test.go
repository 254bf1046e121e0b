package diagnosis

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// tried returns three healthy servers, whose outcomes all work.
func tried() *Cluster {
	c := servers(3).elect(9, 0, 1, 2)
	c.Agents[0].Route.From = []string{"s1", "s2"}
	c.Trials = &outcome.Trials{
		Read:         outcome.Attempt{State: outcome.Works},
		Tried:        true,
		At:           c.Now,
		Registration: outcome.Registration{Node: consulapi.NodeByAgent, ShownAll: true},
		DNS:          outcome.DNS{Addr: address(0, 8600), Name: "consul.service.consul."},
	}
	return c
}

func TestOutcomesAndRulesTogether(t *testing.T) {
	failedRead := func(c *Cluster) { c.Trials.Read = outcome.Attempt{State: outcome.Fails, Err: consulapi.ErrNoAnswer} }
	hiddenCatalog := func(c *Cluster) { c.Trials.Registration = outcome.Registration{Problem: "no token"} }
	certificateWith := func(left time.Duration) func(*Cluster) {
		return func(c *Cluster) {
			end := c.Now.Add(left)
			c.Trials.Certificate = &x509.Certificate{NotBefore: end.Add(-72 * time.Hour), NotAfter: end}
		}
	}
	wanPeer := func(host int) func(*Cluster) {
		return func(c *Cluster) { c.WAN.Peers = []WANPeer{{Addr: address(host, 8302), Reach: Stopped}} }
	}

	for _, test := range []struct {
		name     string
		cluster  *Cluster
		standard finding.Standard
		// failing are the outcomes that fail, and failures the codes of the findings that do.
		failing, failures string
	}{
		{name: "all works", cluster: tried()},
		{name: "no rule knows the fault", cluster: tried().and(failedRead), failing: "leader", failures: "no-leader"},
		{
			name: "a rule names the cause",
			cluster: tried().and(failedRead).with(func(a *ObservedAgent) {
				a.Raft = nil
				a.RaftErr = consulapi.ErrClosed
			}, 1, 2),
			failing: "leader", failures: "rpc-blocked",
		},
		{name: "a rule's warning becomes the failure", cluster: tried().and(wanPeer(9)), failing: "other-datacenters", failures: "wan-cut"},
		{name: "a WAN entry that gives one of our own", cluster: tried().and(wanPeer(1))},
		{
			name: "a known cause does not hide the tolerance",
			cluster: tried().with(func(a *ObservedAgent) {
				a.Raft.Leader = netip.AddrPort{}
				a.NeedsTLS = true
			}, 2),
			failing: "fault-tolerance", failures: "tls-rejected",
		},
		{name: "what was not tried is no failure", cluster: tried().and(hiddenCatalog), standard: finding.Standard{Strict: true}},
		{
			name:    "unless the operator says so",
			cluster: tried().and(hiddenCatalog), standard: finding.Standard{FailUnchecked: true},
			failures: string(finding.NotChecked),
		},
		{name: "nothing to try is never one", cluster: tried(), standard: finding.Standard{FailUnchecked: true}},
		{name: "a certificate in memory is short-lived", cluster: tried().and(certificateWith(8 * time.Hour))},
		{name: "its renewal is overdue", cluster: tried().and(certificateWith(time.Hour)), failures: "tls-expiry"},
	} {
		report := Diagnose(*test.cluster, test.standard)
		failing := where(report.Outcomes, func(r outcome.Result) bool { return r.State == outcome.Fails })
		failures := where(report.Findings, func(f finding.Finding) bool { return f.Status == finding.StatusFail })

		gotFailing := strings.Join(each(failing, func(r outcome.Result) string { return string(r.Name) }), " ")
		gotFailures := strings.Join(each(failures, func(f finding.Finding) string { return string(f.Code) }), " ")
		if gotFailing != test.failing || gotFailures != test.failures {
			t.Errorf("%s: the outcomes %q fail, and the findings are %v", test.name, gotFailing, report.Findings)
		}
	}
}

func TestAPortThatIsPublishedUnderAnotherNumber(t *testing.T) {
	c := servers(2).with(func(a *ObservedAgent) {
		a.Reach = Stopped
		a.Raft = nil
		a.Route.RunsAt = address(1, 18301)
	}, 1)

	want := fmt.Sprintf("s1 runs, and answers at %v, but advertises port 8301", address(1, 18301))
	if got := Judge(*c); !slices.ContainsFunc(got, func(c Conclusion) bool { return strings.Contains(c.Message, want) }) {
		t.Errorf("got %v", got)
	}
}
