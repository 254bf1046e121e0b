package checks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine/machinetest"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// hostCase is an agent on a test host, and the faults that it must draw.
// Unlike a situation, it has interfaces and ports, and can give flags to consul-init itself.
type hostCase struct {
	// args are Consul's, and are split at spaces.
	args    string
	request agent.Request
	files   files
	busy    []uint16
	peers   agent.Peers

	// want is the status and code of each fault. says is a part of the first.
	want, says string
}

func (c hostCase) findings(t *testing.T) []finding.Finding {
	t.Helper()
	c.request.Command = strings.Fields("-data-dir=/data " + c.args)
	facts, err := onhost.ReadFacts(machinetest.New(c.files, c.busy...), c.request)
	if err != nil {
		t.Fatal(err)
	}

	start := agent.Settle(agent.Decide(facts), c.peers)
	cluster := diagnosis.Before(start, diagnosis.DryRun)
	if start.KeyAgreement != nil {
		cluster.Agents = append(cluster.Agents, diagnosis.ObservedAgent{
			Member: diagnosis.Member{Addr: peerAddr},
			Reach:  diagnosis.OtherKey,
			Key:    start.KeyAgreement.Proof.Match,
		})
	}
	return checks.All(start, cluster)
}

func judgeHosts(t *testing.T, cases map[string]hostCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			findings := c.findings(t)
			if c.want == "" {
				wantFindingOfEachCheck(t, findings)
			}

			faults := slices.DeleteFunc(findings, func(f finding.Finding) bool {
				return f.Status == finding.StatusOK || f.Status == finding.StatusSkip
			})
			if got := statusesAndCodes(faults); got != c.want {
				t.Errorf("want %q, got %q: %v", c.want, got, faults)
			}
			if len(faults) == 0 {
				return
			}

			first := faults[0]
			if first.Hint == "" {
				t.Errorf("no hint for %v", first)
			}
			if text := first.Err().Error(); !strings.Contains(text, c.says) {
				t.Errorf("want %q in %q", c.says, text)
			}
		})
	}
}

func wantFindingOfEachCheck(t *testing.T, findings []finding.Finding) {
	t.Helper()
	for _, name := range checks.Names() {
		if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Check == name }) {
			t.Errorf("%s has no finding", name)
		}
	}
}
