package launch

import (
	"cmp"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/official"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const (
	entrypointName      = "docker-entrypoint.sh"
	localConfigVariable = "CONSUL_LOCAL_CONFIG"
	// maxDepth limits programs that start programs.
	maxDepth = 16
	// maxAgents limits the branches of one script that each start an agent.
	maxAgents = 8
)

// Agent is one way in which a container starts a Consul agent.
type Agent struct {
	At workload.Place
	// Args are those after `consul agent`.
	Args []workload.Text
	// Init is "run" or "prepare" if consul-init stands in front, with InitArgs.
	Init     string
	InitArgs []workload.Text
	Env      workload.Env
	Files    *Files
	// LocalConfig is the path of the file that holds CONSUL_LOCAL_CONFIG.
	LocalConfig string
	// Maybe says that the script may take another branch.
	Maybe bool
}

// Call is any other program that is started.
type Call struct {
	Words []string
	// Bounded says that it runs under `timeout`.
	Bounded bool
}

// Result is all that a command starts.
type Result struct {
	Agents   []Agent
	Calls    []Call
	Findings []finding.Finding
}

// Container follows a container's own command.
func Container(c *workload.Container) Result {
	kind := imageOf(c)
	command := commandOf(c, kind)
	if len(command) == 0 && kind != derivedImage {
		return Result{}
	}
	result := follow(c, kind, command)
	if len(result.Agents) > 0 || kind == otherImage || kind == minimalImage {
		return result
	}
	switch first := strings.Fields(strings.Join(workload.Values(c.Entrypoint[:min(len(c.Entrypoint), 1)]), "")); {
	case slices.Contains(first, "agent") && kind == stockImage:
		result.Findings = append(result.Findings, c.Entrypoint[0].At.Mark(finding.Fail(finding.BadArgument,
			"It replaces the image's entrypoint. Start it with consul, and make each word an item of the list.", "the image has no program of this name")))
	case kind == derivedImage && len(command) == 0:
		result.Findings = append(result.Findings, c.At.Mark(finding.Skip("could not check what the image's own command starts")))
	}
	return result
}

// Hook follows a probe's or a lifecycle hook's command.
func Hook(c *workload.Container, hook workload.Hook) []Call {
	return follow(c, imageOf(c), hook.Command).Calls
}

func follow(c *workload.Container, kind image, command []workload.Text) Result {
	t := &tracer{image: kind, files: newFiles(c, kind)}
	t.start(process{env: c.Env}, command)
	if t.steps > maxSteps && kind != otherImage {
		t.Findings = append(t.Findings, c.At.Mark(finding.Skip("could not check all of the script: it takes more than %d commands", maxSteps)))
	}
	return t.Result
}

type tracer struct {
	Result
	image image
	files *Files
	steps int
}

// process is what a program inherits from the one that starts it.
type process struct {
	env            workload.Env
	depth          int
	maybe, bounded bool
	init           string
	initArgs       []workload.Text
	localConfig    string
}

func (p process) with(name string, value workload.Text) process {
	vars := map[string]workload.Text{}
	maps.Copy(vars, p.env.Vars)
	vars[name] = value
	p.env.Vars = vars
	return p
}

func (t *tracer) start(p process, words []workload.Text) {
	if p.depth++; len(words) == 0 || p.depth > maxDepth {
		return
	}
	args := words[1:]
	switch program := path.Base(words[0].Value); program {
	case "consul":
		if len(args) > 0 && args[0].Value == "agent" {
			t.addAgent(p, args[0].At, args[1:])
			return
		}
	case "consul-init":
		if t.consulInit(p, args) {
			return
		}
	case "sh", "bash", "ash", "dash":
		t.shell(p, args)
		return
	case "dumb-init", "tini", "tini-static", "nohup", "exec", "command", "busybox":
		t.start(p, skipOptions(args))
		return
	case "su-exec", "gosu":
		t.start(p, args[min(1, len(args)):])
		return
	case "timeout":
		p.bounded = true
		t.start(p, afterDuration(args))
		return
	case "env":
		t.setEnv(p, skipOptions(args))
		return
	default:
		if t.script(p, words) {
			return
		}
		if program == entrypointName && (t.image != otherImage || len(args) > 0 && args[0].Value == "consul") {
			t.entrypoint(p, words[0].At, args)
			return
		}
	}
	t.Calls = append(t.Calls, Call{workload.Values(words), p.bounded})
	t.affectFiles(p, words)
}

func (t *tracer) addAgent(p process, at workload.Place, args []workload.Text) {
	if len(t.Agents) < maxAgents {
		t.Agents = append(t.Agents, Agent{
			At: at, Args: args, Init: p.init, InitArgs: p.initArgs, Env: p.env, Files: t.files, LocalConfig: p.localConfig, Maybe: p.maybe,
		})
	}
}

func skipOptions(args []workload.Text) []workload.Text {
	for len(args) > 0 && strings.HasPrefix(args[0].Value, "-") {
		args = args[1:]
	}
	return args
}

// afterDuration returns the command in the arguments of `timeout`.
func afterDuration(args []workload.Text) []workload.Text {
	for len(args) > 0 && (args[0].StartsUnknown() || strings.IndexAny(args[0].Value, "-0123456789") == 0 || isUpper(args[0].Value)) {
		args = args[1:]
	}
	return args
}

func isUpper(name string) bool { return workload.IsName(name) && name == strings.ToUpper(name) }

func (t *tracer) setEnv(p process, args []workload.Text) {
	for ; len(args) > 0 && strings.Contains(args[0].Value, "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0].Value, "=")
		p = p.with(name, workload.Text{Value: value, At: args[0].At})
	}
	t.start(p, args)
}

// consulInit follows the commands of consul-init that stand in front of an agent.
func (t *tracer) consulInit(p process, args []workload.Text) bool {
	values := workload.Values(args)
	dashes := slices.Index(values, "--")
	if len(args) > 0 && values[0] == "entrypoint" {
		p.init = "run"
		if dashes == 1 {
			args = args[1:]
		}
		t.entrypoint(p, args[0].At, args[1:])
		return true
	}
	own := values[:max(dashes, 0)]
	verb := slices.IndexFunc(own, func(word string) bool { return word == "run" || word == "prepare" || word == "wait" })
	if verb < 0 {
		return false
	}
	command := args[dashes+1:]
	if values[verb] != "wait" {
		p.init, p.initArgs = values[verb], slices.Delete(slices.Clone(args[:dashes]), verb, verb+1)
		// consul-init lets the first words be left out.
		if len(command) == 0 || strings.HasPrefix(command[0].Value, "-") {
			command = slices.Concat(workload.Words(args[verb].At, "consul", "agent"), command)
		} else if command[0].Value == "agent" {
			command = slices.Concat(workload.Words(args[verb].At, "consul"), command)
		}
	}
	t.start(p, command)
	return true
}

func (t *tracer) entrypoint(p process, at workload.Place, args []workload.Text) {
	// The entrypoint is given an address for each interface, which then becomes unknown.
	standIn := netip.AddrFrom4([4]byte{192, 0, 2, 0})
	launch, _ := official.Rewrite(workload.Values(args), official.Container{
		LookupEnv: func(name string) (string, bool) {
			value, set := p.env.Vars[name]
			return value.Value, set
		},
		IsSubcommand: func(name string) bool { return name == "leave" },
		FirstIPv4:    func(string, string) (netip.Addr, error) { return standIn, nil },
	})
	added := len(launch.Command) - len(args)
	if len(args) > 0 && args[0].Value == "agent" {
		at, added, args = args[0].At, added+1, args[1:]
	}
	command := workload.Words(at, launch.Command[:added]...)
	for i, word := range command {
		if flag, found := strings.CutSuffix(word.Value, "="+standIn.String()); found {
			command[i].Value = flag + "=" + workload.Unknown("address", at).Value
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(word.Value, "-"), "=")
		command[i].At = cmp.Or(p.env.Vars["CONSUL_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))].At, at)
	}
	if text, set := p.env.Lookup(localConfigVariable, at); set && text.Value != "" {
		p.localConfig = launch.LocalConfigPath()
		t.files.write(p.localConfig, text)
		if mount, _ := t.files.MountOf(p.localConfig); mount.ReadOnly && !text.StartsUnknown() {
			t.Findings = append(t.Findings, text.At.Mark(finding.Fail(finding.FileUnwritable, "Mount your files in another directory, or move these settings into them.",
				"the entrypoint stops, as it cannot write %s into a read-only mount", localConfigVariable)))
		}
	}
	// Only the drop-in reads these, and its image may have any name.
	for name := range p.env.Vars {
		if strings.HasPrefix(name, "CONSUL_INIT_") {
			p.init = cmp.Or(p.init, "run")
		}
	}
	t.start(p, append(command, args...))
}
