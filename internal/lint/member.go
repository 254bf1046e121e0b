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
	// isJoined says that a join entry of another agent leads to it.
	isJoined bool
}

// result is what lint has found in a workload, in a set of workloads or in all of the input.
type result struct {
	findings []finding.Finding
	members  []*member
	// agents counts the containers that start an agent.
	agents int
	// mayHideAgent says that a program which cannot be read may start an agent.
	mayHideAgent bool
}

// judgeWorkload runs the ordinary checks on each agent that a workload starts.
func (opts Options) judgeWorkload(w *workload.Workload) result {
	var all result
	for _, c := range w.Containers {
		found := opts.judgeContainer(w, c)
		all.add(found)
		all.members = append(all.members, found.members...)
	}
	if all.agents > 0 && w.Replicas == workload.UnknownReplicas {
		unknown := finding.Skip("could not check what depends on the number of replicas, which the input does not give")
		all.findings = append(all.findings, finding.Of(checkContainer, cmp.Or(w.ReplicasAt, w.At).Mark(unknown))...)
	}
	for i := range all.findings {
		all.findings[i].Subject = finding.Printable(w.Subject)
	}

	// `consul-init prepare` sees all of an agent's settings, and the agent's own container only some.
	// So the two count as one agent, and the first stands for it. Alone, prepare is no member of a cluster.
	isPrepare := func(m *member) bool { return m.launch.Init == "prepare" }
	if i := slices.IndexFunc(all.members, isPrepare); i >= 0 {
		prepare := all.members[i]
		all.members = slices.DeleteFunc(all.members, isPrepare)
		if len(all.members) > 0 {
			all.members = []*member{prepare}
			all.agents--
		}
	}
	return all
}

func (opts Options) judgeContainer(w *workload.Workload, c *workload.Container) result {
	started := launch.Container(c)
	found := result{findings: finding.Of(checkContainer, started.Findings...), mayHideAgent: started.Hidden}
	if len(started.Agents) == 0 {
		return found
	}

	found.agents = 1
	found.findings = append(found.findings, finding.Of(checkContainer, c.Findings...)...)
	for _, invocation := range started.Agents {
		m := &member{workload: w, launch: invocation}
		if fault, failed := m.observe(opts); failed {
			found.findings = append(found.findings, fault)
			continue
		}
		found.findings = append(found.findings, m.check(opts.binary)...)
		found.members = append(found.members, m)
	}
	return found
}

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

// check runs the ordinary checks, and puts each finding at its line. consul may be nil.

func (m *member) check(consul *binary) []finding.Finding {
	if m.AsksForHelp {
		return finding.Of(agent.CheckConfig, m.launch.At.Mark(finding.Unchecked("an agent that only prints its help")))
	}
	if consul != nil && checks.WorthValidating(m.Local) {
		m.Consul.Validation = consul.validateMember(m)
	}

	// The checks of one agent cannot tell whether others join it, so that is left to serversWithoutPeers.
	isNoPeers := func(f finding.Finding) bool { return f.Code == finding.NoPeers }
	findings := slices.DeleteFunc(m.ordinaryFindings(), isNoPeers)
	for i, f := range findings {
		if f.Check == agent.CheckACL && f.IsUnchecked() && m.Config.Tokens.Persist.V && !m.Token().Unknown {
			// No input could show this token, so the message must not count as "could not check".
			f.Message = "a persisted token would be in the data directory"
		}
		findings[i] = m.placeOfFinding(f).Mark(f)
		findings[i].Source = cmp.Or(m.launch.MadeFrom[f.Source], f.Source)
	}

	for _, dir := range m.Config.ConfigDirs {
		if mount, _ := m.launch.Files.MountOf(dir); mount.Helper != "" {
			note := finding.Skip("assumed that what %s writes into %s is harmless", mount.Helper, dir)
			findings = append(findings, finding.Of(checkInput, mount.At.Mark(note))...)
		}
	}
	if consul != nil {
		findings = append(findings, consul.unknownFlags(m)...)
	}
	return findings
}

// ordinaryFindings runs the checks of one agent. `run` leaves a -dev agent alone, so
// here it is checked as a plain one, but only where its own defaults make no difference.
func (m *member) ordinaryFindings() []finding.Finding {
	if !m.PassThrough {
		return checks.Local(m.Local)
	}

	plain := m.Local
	plain.PassThrough = false
	plain.Request.Skip = append([]string{agent.CheckNodeID, "data-dir", checks.CheckBootstrap}, m.Request.Skip...)
	kept := []string{"arguments", agent.CheckConfig, agent.CheckGossipKey, agent.CheckPeers, agent.CheckAddress}
	findings := slices.DeleteFunc(checks.Local(plain), func(f finding.Finding) bool { return !slices.Contains(kept, f.Check) })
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

// at puts a finding at a place, under the name of this member's workload.
func (m *member) at(place workload.Place, f finding.Finding) finding.Finding {
	return place.Mark(f).About(m.workload.Subject)
}

func (m *member) isServer() bool { return m.Config.Server.V && !m.PassThrough }

// isReplicated reports whether the workload runs this agent more than once.
func (m *member) isReplicated() bool {
	if m.launch.Maybe {
		return false
	}
	return m.workload.Replicas > 1 || m.workload.Replicas == workload.OnEveryNode
}
