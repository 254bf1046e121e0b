package launch

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/lint/workload"
)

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
