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
func Lint(ctx context.Context, opts Options) (report Report, err error) {
	if err := validateSkip(opts.Skip); err != nil {
		return Report{}, err
	}
	if len(opts.Paths)+len(opts.ConfigDirs) == 0 {
		return Report{}, exit.Errorf(exit.Usage, "Give a file, a directory, - for standard input, or --config-dir.", "there is nothing to lint")
	}
	if opts.Consul != "" {
		if opts.binary, err = openBinary(ctx, opts.Consul); err != nil {
			return Report{}, err
		}
	}
	in := readInput(opts.Paths, opts.Stdin)
	all := judged{findings: finding.Of(checkInput, in.findings...)}
	nothing, sets := noAgent(in), opts.sets(in)
	// Parsed files are large, so each is let go as soon as it has been read.
	in.documents = nil
	for i, read := range sets {
		set, blind := read(false), workload.Set{}
		if sets[i] = nil; set.ReadSecret {
			blind = read(true)
		}
		found := opts.judge(set)
		if set.ReadSecret {
			found.findings = withholdSecrets(found.findings, opts.judge(blind).findings)
		}
		all.add(found)
	}
	if all.agents == 0 && !all.hidden && finding.FirstFailure(all.findings) == nil {
		all.findings = append(all.findings, nothing)
	}
	for i, f := range all.findings {
		if namesOf(f) != nil && (isNamed(f, opts.Skip) || in.excuses.cover(f)) {
			all.findings[i] = skipped(f)
		}
		all.findings[i].File = finding.Printable(f.File)
	}
	return opts.report(shareFaults(all.findings), all.agents), nil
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
	return Report{finding.NewReport(findings, opts.Standard), agents, secret.ShowPath(name)}
}

func (j *judged) add(more judged) {
	j.findings, j.agents, j.hidden = append(j.findings, more.findings...), j.agents+more.agents, j.hidden || more.hidden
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

// sets returns a reader for the Kubernetes objects, one for each Compose project, and one for the hosts.
func (opts Options) sets(in *input) []func(hideSecrets bool) workload.Set {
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
	sets := []func(bool) workload.Set{func(hide bool) workload.Set { return kube.Read(objects, hide) }}
	for _, project := range compose.Projects(projects) {
		sets = append(sets, func(hide bool) workload.Set { return compose.Read(project, opts.LookupEnv, hide) })
	}
	return append(sets, func(bool) workload.Set { return hosts.Read(in.units, opts.ConfigDirs) })
}

// judge returns the findings of one set, workload by workload.
func (opts Options) judge(set workload.Set) judged {
	all := judged{findings: finding.Of(checkInput, set.Findings...)}
	var members []*member
	each := opts.judgeEach(set.Workloads)
	for i, w := range each {
		all.add(w)
		members, each[i] = append(members, w.members...), judged{}
	}
	together, complete := lineUps(members)
	if !complete {
		all.findings = append(all.findings, finding.Of(checkInput, members[0].workload.At.Mark(finding.Unchecked("more than %d profiles as clusters", maxProfiles)))...)
	}
	for _, running := range together {
		all.findings = append(all.findings, finding.Of("data-dir", ownDataDirs(running)...)...)
		for _, c := range clustersOf(running, set.Names, countServers(running) < countServers(members)) {
			all.findings = append(all.findings, c.judged()...)
			for _, rule := range rules() {
				all.findings = append(all.findings, finding.Of(rule.check, rule.judge(c)...)...)
			}
		}
	}
	excused := map[string][]string{}
	for _, w := range set.Workloads {
		excused[w.Subject+" "+w.At.File] = w.Excused
		if _, seen := excused[w.Subject]; !seen || len(w.Excused) == 0 {
			excused[w.Subject] = w.Excused
		}
	}
	for i, f := range all.findings {
		// A tree may hold a workload of one name for each environment.
		if isNamed(f, excused[f.Subject+" "+f.File]) || isNamed(f, excused[f.Subject]) {
			all.findings[i] = skipped(f)
		}
	}
	all.findings = bySubject(all.findings)
	return all
}

// judgeEach spreads the workloads over the cores, and keeps their order.
func (opts Options) judgeEach(workloads []*workload.Workload) []judged {
	results := make([]judged, len(workloads))
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(workloads)); i = taken.Add(1) - 1 {
				results[i] = opts.agentsOf(workloads[i])
			}
		})
	}
	workers.Wait()
	return results
}

func noAgent(in *input) finding.Finding {
	f := finding.Fail(finding.NoAgent, "Give Kubernetes objects, a Compose file or a unit that runs `consul agent`, or --config-dir. Render a chart first, with helm template.",
		"there is no Consul agent in the input's %d document(s)", len(in.documents)+len(in.units))
	switch {
	case len(in.documents) > 0:
		f = in.documents[0].At().Mark(f)
	case len(in.units)+len(in.findings) == 0:
		f.Message, f.Hint = "there is no Consul agent: the input is empty", "If it came from a pipe, the command before lint probably failed."
	}
	return finding.Of(checkInput, f)[0]
}
