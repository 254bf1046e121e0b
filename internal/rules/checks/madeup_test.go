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
	command := append([]string{"-data-dir=/data", "-config-file=a.hcl", "-config-file=b.json", "-bind=10.0.0.1"}, strings.Fields(s.args)...)
	facts, err := onhost.ReadFacts(m, agent.Request{Command: command})
	if err != nil {
		t.Fatal(err)
	}
	if s.adjust != nil {
		s.adjust(&facts)
	}
	start := agent.Settle(agent.Decide(facts), s.peers)
	cluster := diagnosis.Before(start, diagnosis.DryRun)
	cluster.Agents, cluster.Token = append(cluster.Agents, s.seen...), s.token
	return checks.All(start, cluster)
}

func judgeSituations(t *testing.T, situations map[string]situation) {
	t.Helper()
	for name, s := range situations {
		t.Run(name, func(t *testing.T) {
			findings := s.findings(t)
			var all, faults strings.Builder
			var got []string
			for _, f := range findings {
				finding.WriteText(&all, []finding.Finding{f})
				if f.Code != "" {
					got = append(got, string(f.Status)+" "+string(f.Code))
					finding.WriteText(&faults, []finding.Finding{f})
				}
			}
			text := faults.String()
			if s.want == "" {
				text = all.String()
			}
			if strings.Join(got, ", ") != s.want || slices.ContainsFunc(s.says, func(part string) bool { return !strings.Contains(text, part) }) {
				t.Errorf("want %q saying %q, got %q:\n%s", s.want, s.says, got, &all)
			}
			if strings.Contains(strings.ToLower(all.String()), "hunter2") {
				t.Errorf("a secret is shown:\n%s", &all)
			}
		})
	}
}
