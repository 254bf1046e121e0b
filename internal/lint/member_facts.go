package lint

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// observe fills in m.Local from a made-up machine. It fails if the agent's command line cannot be used.
func (m *member) observe(opts Options) (fault finding.Finding, failed bool) {
	a := m.launch
	for _, arg := range a.Args {
		if yamltree.HasHelmAction(arg.Value) {
			return finding.Of(checkInput, arg.At.Mark(yamltree.Unrendered()))[0], true
		}
	}

	env := map[string]string{}
	for name, value := range a.Env.Vars {
		env[name] = value.Value
	}
	request, err := m.request(opts, env)
	if err != nil {
		return m.refusal(err), true
	}
	request.Command = append([]string{"consul", "agent"}, workload.Values(a.Args)...)
	host := machine.MadeUp(a.Files, env, &machine.Unknown{Why: "is known only where the agent runs"})
	m.Facts, err = onhost.ReadFacts(host, request)
	if err != nil {
		return m.refusal(err), true
	}

	if a.Released {
		m.Consul.Version = consulcli.ParseVersion(a.Tag)
	}
	if opts.binary != nil {
		m.Consul.Version = cmp.Or(m.Consul.Version, opts.binary.version)
	}
	m.Local = agent.Decide(m.Facts)
	return finding.Finding{}, false
}

// refusal is the finding for an error with which consul-init would stop.
func (m *member) refusal(err error) finding.Finding {
	fault := finding.Fail(finding.BadArgument, "", "consul-init would refuse to start: %v", err)
	if explained, ok := errors.AsType[*exit.Error](err); ok {
		fault = finding.Fail(finding.BadArgument, explained.Fix, "consul-init would refuse to start: %s", explained.Cause)
	}
	return finding.Of("arguments", m.placeOfOwnFlag(fault.Message).Mark(fault))[0]
}

// request reads consul-init's own settings. One whose value is unknown is left
// at its default, unless the checks can tell that it is unknown.
func (m *member) request(opts Options, env map[string]string) (agent.Request, error) {
	a := m.launch
	if a.Init == "" {
		return agent.Request{}, nil
	}

	known := map[string]string{}
	for name, value := range env {
		if !machine.HasPlaceholder(value) || mayBeUnknown(name) {
			known[name] = value
		}
	}
	request, err := opts.ParseInit(knownInitArgs(a.InitArgs), known)
	if key, set := a.Env.Lookup(agent.KeyVariable, a.At); set {
		request.GossipKey = new(secret.New(key.Value))
	}
	if err == nil {
		err = checks.ValidateSkip(request.Skip)
	}
	request.StartsLater = a.Init == "prepare"
	request.Variables = slices.Collect(maps.Keys(env))
	return request, err
}

// mayBeUnknown is true of the flags and variables of consul-init whose checks recognise an unknown value.
func mayBeUnknown(setting string) bool {
	setting = strings.ToLower(strings.ReplaceAll(setting, "_", "-"))
	return strings.HasSuffix(setting, "-peer") || strings.Contains(setting, "-gossip-key")
}

// knownInitArgs returns consul-init's arguments, without the flags whose unknown values it would refuse.
func knownInitArgs(all []workload.Text) []string {
	var args []string
	for _, arg := range all {
		flag, _, _ := strings.Cut(arg.Value, "=")
		switch {
		case !arg.IsUnknown():
			args = append(args, arg.Value)
		case strings.HasPrefix(flag, "-"): // --flag=UNKNOWN
			if mayBeUnknown(flag) {
				args = append(args, arg.Value)
			}
		case len(args) == 0 || strings.Contains(args[len(args)-1], "="): // no flag waits for this value
		case mayBeUnknown(args[len(args)-1]): // --flag UNKNOWN
			args = append(args, arg.Value)
		default: // the flag is dropped with its value
			args = args[:len(args)-1]
		}
	}
	return args
}
