package lint

import (
	"context"
	"io"
	"slices"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/agent"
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
