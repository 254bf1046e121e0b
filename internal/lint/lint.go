package lint

import (
	"context"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/compose"
	"github.com/consul-init/consul-init/internal/lint/hosts"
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
	// ConfigDirs hold the config of one host each.
	ConfigDirs []string
	// Consul is a binary to ask. Without it nothing is run.
	Consul string
	// LookupEnv is the environment that a Compose file's variables come from.
	LookupEnv func(name string) (string, bool)
	// ParseInit reads the flags of `consul-init run` and a container's variables.
	ParseInit func(args []string, env map[string]string) (agent.Request, error)
	// Skip holds checks and codes.
	Skip []string
	finding.Standard

	binary *binary
}

// Report is lint's JSON.
type Report struct {
	finding.Report
	// Agents counts the containers that start an agent, whatever their replicas.
	Agents int `json:"agents"`
	// input names the input as a whole.
	input string
}

// Lint checks every agent in the input. Its error is a fault in opts: what is
// wrong with the input is in the Report.
func Lint(ctx context.Context, opts Options) (Report, error) {
	if err := validateSkip(opts.Skip); err != nil {
		return Report{}, err
	}
	if len(opts.Paths)+len(opts.ConfigDirs) == 0 {
		return Report{}, exit.Errorf(exit.Usage, "Give a file, a directory, - for standard input, or --config-dir.",
			"there is nothing to lint")
	}
	if opts.Consul != "" {
		consul, err := openBinary(ctx, opts.Consul)
		if err != nil {
			return Report{}, err
		}
		opts.binary = consul
	}

	in := readInput(opts.Paths, opts.Stdin)
	all := opts.judgeInput(in)
	for i, f := range all.findings {
		canBeSkipped := skipNames(f) != nil
		if canBeSkipped && in.isIgnored(f, opts.Skip) {
			all.findings[i] = skipped(f)
		}
		all.findings[i].File = finding.Printable(f.File)
	}
	return opts.report(mergeSharedFaults(all.findings), all.agents), nil
}

// judgeInput judges each set of workloads in the input.
func (opts Options) judgeInput(in *input) result {
	all := result{findings: finding.Of(checkInput, in.findings...)}
	ifNoAgent := noAgentFinding(in)
	readers := opts.setReaders(in)

	// Parsed files are large, so every reference to one is dropped as soon as its set has been read.
	in.documents = nil
	for i, read := range readers {
		set := read(false)
		var withoutSecrets workload.Set
		if set.ReadSecret {
			withoutSecrets = read(true)
		}
		readers[i] = nil

		found := opts.judge(set)
		if set.ReadSecret {
			found.findings = withholdSecrets(found.findings, opts.judge(withoutSecrets).findings)
		}
		all.add(found)
	}

	if all.agents == 0 && !all.mayHideAgent && finding.FirstFailure(all.findings) == nil {
		all.findings = append(all.findings, ifNoAgent)
	}
	return all
}

// OutOfMemory is the report for input that is within every other limit, and still takes too much.
func (opts Options) OutOfMemory() Report {
	return opts.report(finding.Of(checkInput, yamltree.TooLarge("takes more memory than lint allows itself")), 0)
}

func (opts Options) report(findings []finding.Finding, agents int) Report {
	name := slices.Concat(opts.Paths, opts.ConfigDirs)[0]
	if name == "-" {
		name = stdinName
	}
	return Report{Report: finding.NewReport(findings, opts.Standard), Agents: agents, input: secret.ShowPath(name)}
}

// add takes over all of more but its members, which are judged only within their own set.
func (j *result) add(more result) {
	j.findings = append(j.findings, more.findings...)
	j.agents += more.agents
	j.mayHideAgent = j.mayHideAgent || more.mayHideAgent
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

// setReader reads one set of workloads. With hideSecrets, no value of a Secret is known in it.
type setReader func(hideSecrets bool) workload.Set

// setReaders returns a reader for the Kubernetes objects, one for each Compose project, and one for the hosts.
func (opts Options) setReaders(in *input) []setReader {
	var objects, projects []yamltree.Node
	for _, document := range in.documents {
		// `jq -s` makes an array of a stream.
		for _, node := range append(document.Items(), document) {
			if kube.IsObject(node) {
				objects = append(objects, node)
			} else if compose.IsProject(node) {
				projects = append(projects, node)
			}
		}
	}

	readers := []setReader{func(hide bool) workload.Set { return kube.Read(objects, hide) }}
	for _, project := range compose.Projects(projects) {
		readers = append(readers, func(hide bool) workload.Set { return compose.Read(project, opts.LookupEnv, hide) })
	}
	return append(readers, func(bool) workload.Set { return hosts.Read(in.units, opts.ConfigDirs) })
}

// judge returns the findings of one set: first those of each agent alone, then those of the agents together.
func (opts Options) judge(set workload.Set) result {
	all := result{findings: finding.Of(checkInput, set.Findings...)}
	var members []*member
	results := opts.judgeWorkloads(set.Workloads)
	for i, ofWorkload := range results {
		all.add(ofWorkload)
		members = append(members, ofWorkload.members...)
		results[i] = result{} // frees the findings, which were copied
	}

	all.findings = append(all.findings, judgeTogether(members, set)...)
	skipAnnotated(all.findings, set.Workloads)
	all.findings = groupBySubject(all.findings)
	return all
}

// judgeTogether applies the rules to each cluster that the members of a set can form.
func judgeTogether(members []*member, set workload.Set) []finding.Finding {
	var findings []finding.Finding
	groups, complete := profileGroups(members)
	if !complete {
		tooMany := finding.Unchecked("more than %d profiles as clusters", maxProfiles)
		findings = finding.Of(checkInput, members[0].workload.At.Mark(tooMany))
	}

	for _, running := range groups {
		findings = append(findings, finding.Of("data-dir", sharedDataDirs(running)...)...)
		moreServers := countServers(running) < countServers(members)
		for _, c := range clustersOf(running, set.Names, moreServers) {
			findings = append(findings, c.diagnose()...)
			for _, rule := range rules() {
				findings = append(findings, finding.Of(rule.check, rule.judge(c)...)...)
			}
		}
	}
	return findings
}

// skipAnnotated skips the findings that the annotation of their workload names.
func skipAnnotated(findings []finding.Finding, workloads []*workload.Workload) {
	// A tree may hold a workload of one name for each environment. So an annotation counts
	// in its own file, and elsewhere only if every workload of that name has one.
	ignored := map[string][]string{}
	for _, w := range workloads {
		ignored[w.Subject+" "+w.At.File] = w.Ignored
		if _, seen := ignored[w.Subject]; !seen || len(w.Ignored) == 0 {
			ignored[w.Subject] = w.Ignored
		}
	}
	for i, f := range findings {
		if isNamed(f, ignored[f.Subject+" "+f.File]) || isNamed(f, ignored[f.Subject]) {
			findings[i] = skipped(f)
		}
	}
}

// judgeWorkloads spreads the workloads over the cores, and keeps their order.
func (opts Options) judgeWorkloads(workloads []*workload.Workload) []result {
	results := make([]result, len(workloads))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for {
				i := int(taken.Add(1)) - 1
				if i >= len(workloads) {
					return
				}
				results[i] = opts.judgeWorkload(workloads[i])
			}
		})
	}
	workers.Wait()
	return results
}

// noAgentFinding returns the finding for input in which no agent is found.
func noAgentFinding(in *input) finding.Finding {
	f := finding.Fail(finding.NoAgent,
		"Give Kubernetes objects, a Compose file or a unit that runs `consul agent`, or --config-dir. "+
			"Render a chart first, with helm template.",
		"there is no Consul agent in the input's %d document(s)", len(in.documents)+len(in.units))
	switch {
	case len(in.documents) > 0:
		f = in.documents[0].At().Mark(f)
	case len(in.units)+len(in.findings) == 0:
		f.Message = "there is no Consul agent: the input is empty"
		f.Hint = "If it came from a pipe, the command before lint probably failed."
	}
	return finding.Of(checkInput, f)[0]
}
