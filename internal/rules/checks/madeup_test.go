package checks_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// situation is an agent on a made-up machine, and the one fault that it must draw, if any.
type situation struct {
	// args are split at spaces. hcl and json become the files a.hcl and b.json, in that order.
	args, hcl, json string
	files, env      map[string]string
	// adjust changes the facts that a made-up machine cannot give.
	adjust func(*agent.Facts)
	peers  agent.Peers
	// seen are the agents that were asked, and token what the servers say of ours.
	seen  []diagnosis.ObservedAgent
	token *agent.Fact[consulapi.Admission]
	// denied is what the servers refuse to each of the agent's other tokens. If it is nil, they were not asked.
	denied func(agent.TokenUse) ([]consulapi.Permission, error)

	// want is a status and a code, such as "warn no-peers".
	want string
	// says are parts of the fault, or of any finding if there is to be none.
	says []string
}

func saying(parts ...string) []string { return parts }

func (s situation) findings(t *testing.T) []finding.Finding {
	t.Helper()
	disk := new(machine.Memory).AddDir("/data").Add("a.hcl", s.hcl).Add("b.json", s.json)
	for name, content := range s.files {
		disk.Add(name, content)
	}
	disk.AddUnknown("/secret", &machine.Unknown{Why: "is in a Secret"})
	m := machine.MadeUp(disk, s.env, &machine.Unknown{Why: "is made up"})
	m.Disk = disk

	command := strings.Fields("-data-dir=/data -config-file=a.hcl -config-file=b.json -bind=10.0.0.1 " + s.args)
	facts, err := onhost.ReadFacts(m, agent.Request{Command: command})
	if err != nil {
		t.Fatal(err)
	}
	if s.adjust != nil {
		s.adjust(&facts)
	}

	start := agent.Settle(agent.Decide(facts), s.peers)
	cluster := diagnosis.Before(start, diagnosis.DryRun)
	cluster.Agents = append(cluster.Agents, s.seen...)
	cluster.Token = s.token
	if s.denied != nil {
		for _, use := range start.OtherTokenUses() {
			denied, err := s.denied(use)
			cluster.OtherTokens = append(cluster.OtherTokens, diagnosis.TokenAnswer{Use: use, Denied: denied, Err: err})
		}
	}
	return checks.All(start, cluster)
}

func judgeSituations(t *testing.T, situations map[string]situation) {
	t.Helper()
	for name, s := range situations {
		t.Run(name, func(t *testing.T) {
			findings := s.findings(t)
			faults := slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Code == "" })
			report := asText(findings)

			if got := statusesAndCodes(faults); got != s.want {
				t.Errorf("want %q, got %q:\n%s", s.want, got, report)
			}

			searched := asText(faults)
			if s.want == "" {
				searched = report
			}
			for _, part := range s.says {
				if !strings.Contains(searched, part) {
					t.Errorf("want %q in:\n%s", part, searched)
				}
			}

			// Each secret in the tables holds this word.
			if strings.Contains(strings.ToLower(report), "hunter2") {
				t.Errorf("a secret is shown:\n%s", report)
			}
		})
	}
}

// statusesAndCodes gives faults as the tables do: "warn no-peers, fail tls-file".
func statusesAndCodes(faults []finding.Finding) string {
	var parts []string
	for _, f := range faults {
		parts = append(parts, string(f.Status)+" "+string(f.Code))
	}
	return strings.Join(parts, ", ")
}

func asText(findings []finding.Finding) string {
	var text strings.Builder
	finding.WriteText(&text, findings)
	return text.String()
}
