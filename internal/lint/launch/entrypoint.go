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

// standInAddress is given to the entrypoint as the address of any interface. In its flags, it then becomes unknown.
var standInAddress = netip.AddrFrom4([4]byte{192, 0, 2, 0})

// entrypoint follows the script of the official image.
func (t *tracer) entrypoint(p process, at workload.Place, args []workload.Text) {
	rewritten, _ := official.Rewrite(workload.Values(args), official.Container{
		LookupEnv: func(name string) (string, bool) {
			value, set := p.env.Vars[name]
			return value.Value, set
		},
		IsSubcommand: func(name string) bool { return name == "leave" },
		FirstIPv4:    func(string, string) (netip.Addr, error) { return standInAddress, nil },
	})

	// The script puts words in front of args. Its flags go after a leading "agent", so that word counts as added.
	added := len(rewritten.Command) - len(args)
	if len(args) > 0 && args[0].Value == "agent" {
		at = args[0].At
		args = args[1:]
		added++
		p.hasEntrypointFlags = true
	}
	command := placeAddedWords(rewritten.Command[:added], p.env, at)

	if text, set := p.env.Lookup(localConfigVariable, at); set && text.Value != "" {
		file := rewritten.LocalConfigPath()
		p.madeFrom = map[string]string{file: localConfigVariable}
		t.writeLocalConfig(file, text)
	}
	// Only the drop-in reads these variables, and its image may have any name.
	for name := range p.env.Vars {
		if strings.HasPrefix(name, "CONSUL_INIT_") {
			p.init = cmp.Or(p.init, "run")
		}
	}
	if rewritten.DropsRoot && rewritten.IsAgent && rewritten.LocalConfig == "" {
		t.checkChown(p, rewritten.ConfigDir)
	}
	t.start(p, append(command, args...))
}

// placeAddedWords gives each word that the entrypoint adds a place: that of its
// variable, such as CONSUL_DATA_DIR for -data-dir, or else at.
func placeAddedWords(added []string, env workload.Env, at workload.Place) []workload.Text {
	words := workload.TextsAt(at, added...)
	for i, word := range added {
		if flag, found := strings.CutSuffix(word, "="+standInAddress.String()); found {
			words[i].Value = flag + "=" + workload.Unknown("address", at).Value
		}
		name, _, _ := strings.Cut(strings.TrimPrefix(word, "-"), "=")
		variable := "CONSUL_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		words[i].At = cmp.Or(env.Vars[variable].At, at)
	}
	return words
}

func (t *tracer) writeLocalConfig(file string, text workload.Text) {
	t.files.write(file, text)
	mount, _ := t.files.MountOf(file)
	if mount.ReadOnly && !text.StartsUnknown() {
		t.report(text.At, finding.Fail(finding.FileUnwritable,
			"Mount your files in another directory, or move these settings into them.",
			"the entrypoint stops, as it cannot write %s into a read-only mount", localConfigVariable))
	}
}

// checkChown finds the config directory that the script, as root, cannot hand to Consul's user.
func (t *tracer) checkChown(p process, dir string) {
	c := t.container
	isOfficialScript := t.image == stockImage && p.init == "" && !workload.ContainsAny(c.Image.Value, "-ubi", "drop-in")
	// A variable that is not in the input may turn the chown off.
	if !isOfficialScript || c.NonRoot || p.env.Incomplete {
		return
	}
	mount, _ := t.files.MountOf(dir)
	if !mount.ReadOnly || mount.Path != t.files.abs(dir) {
		return
	}

	unless := ", unless it belongs to Consul's user already"
	if mount.RootOwned {
		unless = ""
	}
	f := finding.Warn(finding.FileUnwritable, "Set CONSUL_DISABLE_PERM_MGMT=true, or mount the files in another directory.",
		"the entrypoint stops, as it cannot chown the read-only mount %s%s", dir, unless)
	t.report(mount.At, f.FatalIf(mount.RootOwned))
}

// checkIgnoredVariables finds the entrypoint's variables that never reach an agent of the official image.
func (t *tracer) checkIgnoredVariables(p process, args []workload.Text) {
	c := t.container
	if t.image != stockImage || p.hasEntrypointFlags {
		return
	}
	for _, name := range []string{localConfigVariable, "CONSUL_BIND_INTERFACE", "CONSUL_CLIENT_INTERFACE"} {
		value := c.Env.Vars[name]
		if value.Value == "" || value.IsUnknown() {
			continue
		}
		if name == localConfigVariable && t.mayReadLocalConfig(p, args) {
			continue
		}
		if slices.ContainsFunc(t.scripts, func(script string) bool { return strings.Contains(script, name) }) {
			continue
		}
		t.report(cmp.Or(value.At, c.At), finding.Warn(finding.VariableIgnored,
			"Keep the image's entrypoint, and start the command with `agent`, not `consul agent`.",
			"%s does nothing: the entrypoint adds its flags only to a command that starts with `agent`", name))
	}
}

// mayReadLocalConfig reports whether an agent's own flags may name the file that the entrypoint wrote, or its directory.
func (t *tracer) mayReadLocalConfig(p process, args []workload.Text) bool {
	flags, _ := agentconfig.ParseFlags(workload.Values(args))
	return slices.ContainsFunc(flags, func(flag agentconfig.Flag) bool {
		if flag.Name == "" { // an unknown argument may be any flag
			return true
		}
		if !strings.HasPrefix(flag.Name, "config-") {
			return false
		}
		named := t.files.abs(flag.Value)
		return p.madeFrom[named] != "" || p.madeFrom[path.Join(named, "local.json")] != ""
	})
}
