package launch

import (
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
	if word, found := joinedByOddSpace(c, kind, result); found {
		result.report(word.At, finding.Fail(finding.BadArgument,
			"Type the spaces anew. Such characters come with text that is copied from a web page.",
			"the command has a non-breaking space or the like, which does not split words"))
		return result
	}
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
		t.report(c.At, finding.Unchecked("all of the script: it takes more than %d commands", maxSteps))
	}
	return t.Result
}
