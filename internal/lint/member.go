package lint

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/lint/launch"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/lint/yamltree"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// member is an agent of a workload, with what the ordinary checks know of it.
type member struct {
	agent.Local
	workload        *workload.Workload
	launch          launch.Invocation
	joins, wanJoins []join
	// isJoined says that another agent's entry leads to it.
	isJoined bool
}

// judged is what the ordinary checks make of a workload.
type judged struct {
	findings []finding.Finding
	members  []*member
	agents   int
	// hidden says that a program which cannot be read may start an agent.
	hidden bool
}

// agentsOf runs the ordinary checks on each agent that a workload starts.
func (opts Options) agentsOf(w *workload.Workload) judged {
	var findings []finding.Finding
	var members []*member
	agents, hidden := 0, false
	for _, c := range w.Containers {
		started := launch.Container(c)
		hidden = hidden || started.Hidden
		found := started.Findings
		if len(started.Agents) > 0 {
			found = append(found, c.Findings...)
			agents++
		}
		findings = append(findings, finding.Of(checkContainer, found...)...)
		for _, a := range started.Agents {
			m := &member{workload: w, launch: a}
			if fault, failed := m.observe(opts); failed {
				findings = append(findings, fault)
				continue
			}
			findings, members = append(findings, m.check(opts.binary)...), append(members, m)
		}
	}
	if agents > 0 && w.Replicas == workload.UnknownReplicas {
		unknown := finding.Skip("could not check what depends on the number of replicas, which the input does not give")
		findings = append(findings, finding.Of(checkContainer, cmp.Or(w.ReplicasAt, w.At).Mark(unknown))...)
	}
	for i := range findings {
		findings[i].Subject = finding.Printable(w.Subject)
	}
	// After prepare, the agent's own container holds only some of its settings.
	isPrepare := func(m *member) bool { return m.launch.Init == "prepare" }
	if i := slices.IndexFunc(members, isPrepare); i >= 0 {
		prepared := members[i]
		if members = slices.DeleteFunc(members, isPrepare); len(members) > 0 {
			members, agents = []*member{prepared}, agents-1
		}
	}
	return judged{findings, members, agents, hidden}
}

func (m *member) observe(opts Options) (fault finding.Finding, failed bool) {
	a := m.launch
	if i := slices.IndexFunc(a.Args, func(arg workload.Text) bool { return yamltree.HasHelmAction(arg.Value) }); i >= 0 {
		return finding.Of(checkInput, a.Args[i].At.Mark(yamltree.Unrendered()))[0], true
	}
	env := map[string]string{}
	for name, value := range a.Env.Vars {
		env[name] = value.Value
	}
	request, err := m.request(opts, env)
	if err == nil {
		request.Command = append([]string{"consul", "agent"}, workload.Values(a.Args)...)
		m.Facts, err = onhost.ReadFacts(machine.MadeUp(a.Files, env, &machine.Unknown{Why: "is known only where the agent runs"}), request)
	}
	if err == nil {
		if a.Released {
			m.Consul.Version = consulcli.ParseVersion(a.Tag)
		}
		if opts.binary != nil {
			m.Consul.Version = cmp.Or(m.Consul.Version, opts.binary.version)
		}
		m.Local = agent.Decide(m.Facts)
		return fault, false
	}
	fault = finding.Fail(finding.BadArgument, "", "consul-init would refuse to start: %v", err)
	if refusal, ok := errors.AsType[*exit.Error](err); ok {
		fault = finding.Fail(finding.BadArgument, refusal.Fix, "consul-init would refuse to start: %s", refusal.Cause)
	}
	return finding.Of("arguments", m.placeOfOwnFlag(fault.Message).Mark(fault))[0], true
}

// request reads consul-init's own settings. One whose value is unknown is left
// at its default, unless the checks can tell that it is unknown.
func (m *member) request(opts Options, env map[string]string) (agent.Request, error) {
	a := m.launch
	if a.Init == "" {
		return agent.Request{}, nil
	}
	mayBeUnknown := func(setting string) bool {
		setting = strings.ToLower(strings.ReplaceAll(setting, "_", "-"))
		return strings.HasSuffix(setting, "-peer") || strings.Contains(setting, "-gossip-key")
	}
	var args []string
	for _, arg := range a.InitArgs {
		switch flag, _, _ := strings.Cut(arg.Value, "="); {
		case !arg.IsUnknown() || strings.HasPrefix(flag, "-") && mayBeUnknown(flag):
			args = append(args, arg.Value)
		case strings.HasPrefix(flag, "-") || len(args) == 0 || strings.Contains(args[len(args)-1], "="):
		case mayBeUnknown(args[len(args)-1]):
			args = append(args, arg.Value)
		default:
			args = args[:len(args)-1]
		}
	}
	known := map[string]string{}
	for name, value := range env {
		if !machine.HasPlaceholder(value) || mayBeUnknown(name) {
			known[name] = value
		}
	}
	request, err := opts.ParseInit(args, known)
	if key, set := a.Env.Lookup(agent.KeyVariable, a.At); set {
		request.GossipKey = new(secret.New(key.Value))
	}
	if err == nil {
		err = checks.ValidateSkip(request.Skip)
	}
	request.StartsLater, request.Variables = a.Init == "prepare", slices.Collect(maps.Keys(env))
	return request, err
}

func (m *member) check(consul *binary) []finding.Finding {
	if m.AsksForHelp {
		return finding.Of(agent.CheckConfig, m.launch.At.Mark(finding.Unchecked("an agent that only prints its help")))
	}
	if consul != nil && checks.WorthValidating(m.Local) {
		m.Consul.Validation = consul.verdictOn(m)
	}
	// One agent cannot tell whether others join it. serversMeet can.
	findings := slices.DeleteFunc(m.ordinaryFindings(), func(f finding.Finding) bool { return f.Code == finding.NoPeers })
	for i, f := range findings {
		if f.Check == agent.CheckACL && f.IsUnchecked() && m.Config.Tokens.Persist.V && !m.Token().Unknown {
			f.Message = "a persisted token would be in the data directory" // no file could show it
		}
		findings[i] = m.placeOfFinding(f).Mark(f)
		findings[i].Source = cmp.Or(m.launch.MadeFrom[f.Source], f.Source)
	}
	for _, dir := range m.Config.ConfigDirs {
		if mount, _ := m.launch.Files.MountOf(dir); mount.Helper != "" {
			findings = append(findings, finding.Of(checkInput, mount.At.Mark(finding.Skip("assumed that what %s writes into %s is harmless", mount.Helper, dir)))...)
		}
	}
	if consul != nil {
		findings = append(findings, consul.unknownFlags(m)...)
	}
	return findings
}

// ordinaryFindings gives a -dev agent, which `run` leaves alone, the checks that its own defaults do not change.
func (m *member) ordinaryFindings() []finding.Finding {
	if !m.PassThrough {
		return checks.Local(m.Local)
	}
	plain := m.Local
	plain.PassThrough, plain.Request.Skip = false, append([]string{agent.CheckNodeID, "data-dir", checks.CheckBootstrap}, m.Request.Skip...)
	findings := slices.DeleteFunc(checks.Local(plain), func(f finding.Finding) bool {
		return !slices.Contains([]string{"arguments", agent.CheckConfig, agent.CheckGossipKey, agent.CheckPeers, agent.CheckAddress}, f.Check)
	})
	for i, f := range findings {
		if rest, is := strings.CutPrefix(f.Message, "client"); is && f.Status == finding.StatusOK {
			findings[i].Message = "-dev server" + rest
		}
	}
	return findings
}

// atSetting puts a finding at the line of a setting.
func (m *member) atSetting(setting agentconfig.Value[string], key string, f finding.Finding) finding.Finding {
	return m.at(m.placeOf(setting.Source, key), f)
}

// advertisedAt is where the address is set that the agent advertises.
func (m *member) advertisedAt() workload.Place {
	if m.Config.Advertise.V != "" {
		return m.placeOf(m.Config.Advertise.Source, "advertise_addr")
	}
	return m.placeOf(m.Config.Bind.Source, "bind_addr")
}

// at makes a finding this member's.
func (m *member) at(place workload.Place, f finding.Finding) finding.Finding {
	return place.Mark(f).About(m.workload.Subject)
}

func (m *member) isServer() bool { return m.Config.Server.V && !m.PassThrough }

// isMany reports whether the workload runs this agent more than once.
func (m *member) isMany() bool {
	return !m.launch.Maybe && (m.workload.Replicas > 1 || m.workload.Replicas == workload.OnEveryNode)
}
