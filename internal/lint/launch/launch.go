package launch

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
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

// Invocation is one way in which a container starts a Consul agent.
type Invocation struct {
	At workload.Place
	// Args are those after `consul agent`.
	Args []workload.Text
	// Init is "run" or "prepare" if consul-init stands in front, with InitArgs.
	Init     string
	InitArgs []workload.Text
	Env      workload.Env
	Files    *Files
	// MadeFrom names the variable behind each file that the image writes.
	MadeFrom map[string]string
	// Tag is the image's tag.
	Tag string
	// Released says that the image holds a release of Consul, and names it in its tags.
	Released bool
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
	Agents   []Invocation
	Calls    []Call
	Findings []finding.Finding
	// Hidden says that a program which cannot be read may start an agent.
	Hidden bool
}

func (r *Result) report(at workload.Place, f finding.Finding) {
	r.Findings = append(r.Findings, at.Mark(f))
}

// Container follows a container's own command.
func Container(c *workload.Container) Result {
	kind := imageOf(c)
	if kind == bitnamiImage {
		t := newTracer(c, kind)
		t.bitnami(process{env: c.Env}, c.At)
		return t.Result
	}
	command := commandOf(c, kind)
	if len(command) == 0 && kind != derivedImage {
		return Result{}
	}
	result := follow(c, kind, command)
	if len(result.Agents) > 0 || kind == minimalImage {
		return result
	}

	// No agent was found. Say why, if there may be one all the same.
	hidden := slices.IndexFunc(result.Calls, func(call Call) bool { return mayStartAgent(c, kind, call) })
	switch {
	case kind == stockImage && hasAgentAsProgram(c):
		result.report(c.Entrypoint[0].At, finding.Fail(finding.BadArgument,
			"It replaces the image's entrypoint. Start it with consul, and make each word an item of the list.",
			"the image has no program of this name"))
	case len(command) == 0:
		result.Hidden = true
		result.report(c.At, finding.Unchecked("what the image's own command starts"))
	case hidden >= 0:
		program := secret.ShowPath(result.Calls[hidden].Words[0])
		result.Hidden = true
		result.report(c.At, finding.Unchecked("what %s starts: it is not in the input", program))
	}
	return result
}

// hasAgentAsProgram recognises an entrypoint such as ["agent"] or ["consul agent"], whose first item is no program.
func hasAgentAsProgram(c *workload.Container) bool {
	return len(c.Entrypoint) > 0 && slices.Contains(strings.Fields(c.Entrypoint[0].Value), "agent")
}

// mayStartAgent judges a program that could not be read by its name, and by the image that it is in.
func mayStartAgent(c *workload.Container, kind image, call Call) bool {
	program := path.Base(call.Words[0])
	switch {
	case program == "consul" || program == "consul-init" || isOtherTool(program):
		return false
	case strings.ContainsAny(program, "=:") || strings.HasPrefix(call.Words[0], "-"): // an argument, and no program
		return false
	case strings.Contains(program, "consul"):
		return true
	case kind == otherImage:
		return false
	}

	isMounted := slices.ContainsFunc(c.Mounts, func(m workload.Mount) bool { return path.Base(m.Path) == program })
	if isMounted || path.Ext(program) == ".sh" {
		return true
	}
	isContainersCommand := slices.Equal(call.Words, workload.Values(slices.Concat(c.Entrypoint, c.Args)))
	return kind == derivedImage && isContainersCommand
}

// Hook follows a probe's or a lifecycle hook's command.
func Hook(c *workload.Container, hook workload.Hook) []Call {
	return follow(c, imageOf(c), hook.Command).Calls
}

func follow(c *workload.Container, kind image, command []workload.Text) Result {
	t := newTracer(c, kind)
	t.start(process{env: c.Env}, command)
	if t.steps > maxSteps && kind != otherImage {
		t.report(c.At, finding.Skip("could not check all of the script: it takes more than %d commands", maxSteps))
	}
	return t.Result
}

// tracer follows the programs of one container, and collects what they start.
type tracer struct {
	Result
	container *workload.Container
	image     image
	files     *Files
	steps     int
	// scripts are those that were followed.
	scripts []string
}

func newTracer(c *workload.Container, kind image) *tracer {
	return &tracer{container: c, image: kind, files: newFiles(c, kind)}
}

// process is what a program inherits from the one that starts it.
type process struct {
	env workload.Env
	// depth counts the programs, functions and included scripts that led here.
	depth int
	// maybe says that it is in a branch which may not be taken.
	maybe bool
	// bounded says that it runs under `timeout`.
	bounded bool
	// init, initArgs and madeFrom become the fields of an Invocation.
	init     string
	initArgs []workload.Text
	madeFrom map[string]string
	// hasEntrypointFlags says that the entrypoint has added its flags.
	hasEntrypointFlags bool
}

// with returns p with one more variable, and leaves p's own variables as they are.
func (p process) with(name string, value workload.Text) process {
	vars := map[string]workload.Text{}
	maps.Copy(vars, p.env.Vars)
	vars[name] = value
	p.env.Vars = vars
	return p
}

// start follows one command. One that is neither an agent nor a known wrapper is recorded as a Call.
func (t *tracer) start(p process, words []workload.Text) {
	p.depth++
	if len(words) == 0 || p.depth > maxDepth {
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
		t.start(p, args[min(1, len(args)):]) // the first argument is the user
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
		// Many images have a script of this name. In an unknown image, only its arguments show that it is Consul's.
		startsConsul := len(args) > 0 && args[0].Value == "consul"
		isConsuls := t.image != otherImage || startsConsul
		if program == entrypointName && isConsuls {
			t.entrypoint(p, words[0].At, args)
			return
		}
	}

	t.Calls = append(t.Calls, Call{Words: workload.Values(words), Bounded: p.bounded})
	t.applyToFiles(p, words)
}

func (t *tracer) addAgent(p process, at workload.Place, args []workload.Text) {
	if len(t.Agents) >= maxAgents {
		return
	}
	t.checkIgnoredVariables(p, args)

	tag, released := tagOf(t.container, t.image)
	t.Agents = append(t.Agents, Invocation{
		At:       at,
		Args:     args,
		Init:     p.init,
		InitArgs: p.initArgs,
		Env:      p.env,
		Files:    t.files,
		MadeFrom: p.madeFrom,
		Tag:      tag,
		Released: released,
		Maybe:    p.maybe,
	})
}

func skipOptions(args []workload.Text) []workload.Text {
	for len(args) > 0 && strings.HasPrefix(args[0].Value, "-") {
		args = args[1:]
	}
	return args
}

// afterDuration returns the command in the arguments of `timeout`.
func afterDuration(args []workload.Text) []workload.Text {
	for i, arg := range args {
		isOptionOrDuration := arg.StartsUnknown() || strings.IndexAny(arg.Value, "-0123456789") == 0
		isSignal := isUpperCaseName(arg.Value)
		if !isOptionOrDuration && !isSignal {
			return args[i:]
		}
	}
	return nil
}

func isUpperCaseName(name string) bool { return workload.IsName(name) && name == strings.ToUpper(name) }

// setEnv follows `env NAME=VALUE... COMMAND`.
func (t *tracer) setEnv(p process, args []workload.Text) {
	for ; len(args) > 0 && strings.Contains(args[0].Value, "="); args = args[1:] {
		name, value, _ := strings.Cut(args[0].Value, "=")
		p = p.with(name, workload.Text{Value: value, At: args[0].At})
	}
	t.start(p, args)
}

// consulInit follows the commands of consul-init that stand in front of an agent. It returns false for any other.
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
		p.init = values[verb]
		p.initArgs = slices.Delete(slices.Clone(args[:dashes]), verb, verb+1)
		// consul-init lets "consul agent" be left out, or "consul" alone.
		if len(command) == 0 || strings.HasPrefix(command[0].Value, "-") {
			command = slices.Concat(workload.TextsAt(args[verb].At, "consul", "agent"), command)
		} else if command[0].Value == "agent" {
			command = slices.Concat(workload.TextsAt(args[verb].At, "consul"), command)
		}
	}
	t.start(p, command)
	return true
}
