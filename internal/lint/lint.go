package lint

import (
	"cmp"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/compose"
	"github.com/consul-init/consul-init/internal/lint/kube"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// The checks that only lint has. Its other findings go under the ordinary checks.
const (
	checkInput     = "input"
	checkContainer = "container"
	checkRollout   = "rollout"
)

// Options say what to lint.
type Options struct {
	// Paths are files, directories, and "-" for Stdin.
	Paths []string
	Stdin io.Reader
	// LookupEnv is the environment that a Compose file's variables come from.
	LookupEnv func(name string) (string, bool)
	// ParseInit reads the flags of `consul-init run` and a container's variables.
	ParseInit func(args []string, env map[string]string) (agent.Request, error)
	// Skip holds checks and codes.
	Skip []string
	finding.Standard
}

// Report is lint's JSON.
type Report struct {
	finding.Report
	// Agents counts the containers that start an agent, whatever their replicas.
	Agents int `json:"agents"`
}

// Lint checks every agent in the input. Its error is a fault in opts: what is
// wrong with the input is in the Report.
func Lint(opts Options) (Report, error) {
	if err := validateSkip(opts.Skip); err != nil {
		return Report{}, err
	}
	in := readInput(opts.Paths, opts.Stdin)
	findings, agents := finding.Of(checkInput, in.findings...), 0
	for _, read := range opts.sets(in.documents) {
		set := read(false)
		found, count := opts.judge(set)
		if set.ReadSecret {
			blind, _ := opts.judge(read(true))
			found = withholdSecrets(found, blind)
		}
		findings, agents = append(findings, found...), agents+count
	}
	if agents == 0 && finding.FirstFailure(findings) == nil {
		findings = append(findings, noAgent(in.documents))
	}
	for i, f := range findings {
		if f.Code != "" && (slices.Contains(opts.Skip, f.Check) || slices.Contains(opts.Skip, string(f.Code))) {
			findings[i].Status, findings[i].Message, findings[i].Hint = finding.StatusSkip, "skipped: "+f.Message, ""
		}
	}
	return Report{finding.NewReport(findings, opts.Standard), agents}, nil
}

func validateSkip(skip []string) error {
	names := slices.Concat(checks.Names(), []string{checkInput, checkContainer, checkRollout})
	for _, name := range skip {
		if !slices.Contains(names, name) && !finding.Code(name).Known() {
			return exit.Errorf(exit.Usage, "Give a finding's code, or one of "+strings.Join(names, ", ")+".",
				"--skip names no check and no code: %q", secret.Show(name))
		}
	}
	return nil
}

// sets returns a reader for the Kubernetes objects, and one for each Compose project.
func (opts Options) sets(documents []yamltree.Node) []func(hideSecrets bool) workload.Set {
	var objects, projects []yamltree.Node
	for _, document := range documents {
		// `jq -s` makes an array of a stream.
		for _, node := range append(document.Items(), document) {
			if kube.IsObject(node) {
				objects = append(objects, node)
			} else if compose.IsProject(node) {
				projects = append(projects, node)
			}
		}
	}
	sets := []func(bool) workload.Set{func(hide bool) workload.Set { return kube.Read(objects, hide) }}
	for _, project := range compose.Projects(projects) {
		sets = append(sets, func(hide bool) workload.Set { return compose.Read(project, opts.LookupEnv, hide) })
	}
	return sets
}

// judge returns the findings of one set, workload by workload, and its number of agents.
func (opts Options) judge(set workload.Set) (findings []finding.Finding, agents int) {
	findings = finding.Of(checkInput, set.Findings...)
	var members []*member
	for _, w := range opts.judgeEach(set.Workloads) {
		findings, agents, members = append(findings, w.findings...), agents+w.agents, append(members, w.members...)
	}
	for _, c := range clustersOf(members, set.Names) {
		findings = append(findings, c.judged()...)
		for _, rule := range rules() {
			findings = append(findings, finding.Of(rule.check, rule.judge(c)...)...)
		}
	}
	return bySubject(findings), agents
}

type judged struct {
	findings []finding.Finding
	agents   int
	members  []*member
}

// judgeEach spreads the workloads over the cores, and keeps their order.
func (opts Options) judgeEach(workloads []*workload.Workload) []judged {
	results := make([]judged, len(workloads))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(workloads)); i = taken.Add(1) - 1 {
				r := &results[i]
				r.findings, r.agents, r.members = opts.agentsOf(workloads[i])
			}
		})
	}
	workers.Wait()
	return results
}

// bySubject groups findings in the order in which their subjects first appear, and drops repeats.
func bySubject(findings []finding.Finding) []finding.Finding {
	rank, seen := map[string]int{}, map[finding.Finding]bool{}
	findings = slices.DeleteFunc(findings, func(f finding.Finding) bool {
		rank[f.Subject] = cmp.Or(rank[f.Subject], len(rank)+1)
		repeated := seen[f]
		seen[f] = true
		return repeated
	})
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return rank[a.Subject] - rank[b.Subject] })
	return findings
}

func noAgent(documents []yamltree.Node) finding.Finding {
	f := finding.Fail(finding.NoAgent, "Give Kubernetes objects or a Compose file in which a container runs `consul agent`. Render a chart first, with helm template.",
		"there is no Consul agent in the input's %d document(s)", len(documents))
	if len(documents) == 0 {
		f.Message, f.Hint = "there is no Consul agent: the input is empty", "If it came from a pipe, the command before lint probably failed."
	} else {
		f = documents[0].At().Mark(f)
	}
	return finding.Of(checkInput, f)[0]
}
