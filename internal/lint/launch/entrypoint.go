package launch

import (
	"cmp"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/official"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// entrypoint follows the script of the official image.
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
		at, added, args, p.expanded = args[0].At, added+1, args[1:], true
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
		file := launch.LocalConfigPath()
		p.madeFrom = map[string]string{file: localConfigVariable}
		t.files.write(file, text)
		if mount, _ := t.files.MountOf(file); mount.ReadOnly && !text.StartsUnknown() {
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
	if launch.DropsRoot && launch.IsAgent && launch.LocalConfig == "" {
		t.checkChown(p, launch.ConfigDir)
	}
	t.start(p, append(command, args...))
}

// checkChown finds the config directory that the script, as root, cannot hand to Consul's user.
func (t *tracer) checkChown(p process, dir string) {
	c := t.container
	mount, _ := t.files.MountOf(dir)
	if t.image != stockImage || c.NonRoot || p.init != "" || p.env.Open || workload.Mentions(c.Image.Value, "-ubi", "drop-in") ||
		!mount.ReadOnly || mount.Path != t.files.abs(dir) {
		return
	}
	unless := ", unless it belongs to Consul's user already"
	if mount.RootOwned {
		unless = ""
	}
	t.Findings = append(t.Findings, mount.At.Mark(finding.Warn(finding.FileUnwritable, "Set CONSUL_DISABLE_PERM_MGMT=true, or mount the files in another directory.",
		"the entrypoint stops, as it cannot chown the read-only mount %s%s", dir, unless).FatalIf(mount.RootOwned)))
}

// ignoredVariables finds the entrypoint's variables that never reach an agent of the official image.
func (t *tracer) ignoredVariables(p process, args []workload.Text) {
	c := t.container
	if t.image != stockImage || p.expanded {
		return
	}
	flags, _ := agentconfig.ParseFlags(workload.Values(args))
	readsLocalConfig := slices.ContainsFunc(flags, func(flag agentconfig.Flag) bool {
		return flag.Name == "" || strings.HasPrefix(flag.Name, "config-") && p.madeFrom[t.files.abs(flag.Value)]+p.madeFrom[path.Join(t.files.abs(flag.Value), "local.json")] != ""
	})
	for _, name := range []string{localConfigVariable, "CONSUL_BIND_INTERFACE", "CONSUL_CLIENT_INTERFACE"} {
		value := c.Env.Vars[name]
		isUsed := name == localConfigVariable && readsLocalConfig || slices.ContainsFunc(t.scripts, func(script string) bool { return strings.Contains(script, name) })
		if value.Value != "" && !value.IsUnknown() && !isUsed {
			t.Findings = append(t.Findings, cmp.Or(value.At, c.At).Mark(finding.Warn(finding.VariableIgnored,
				"Keep the image's entrypoint, and start the command with `agent`, not `consul agent`.",
				"%s does nothing: the entrypoint adds its flags only to a command that starts with `agent`", name)))
		}
	}
}
