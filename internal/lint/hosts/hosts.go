package hosts

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/lint/workload"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// packagedConfigDir is where HashiCorp's package keeps the config.
const packagedConfigDir = "/etc/consul.d"

type reader struct {
	workload.Set
	// named holds the hosts by the directory that their files are under.
	named map[string][]*workload.Workload
}

// Read returns a workload for each unit, and for each config directory that no
// unit reads. A lone unit whose own directory is not there runs each of dirs.
func Read(units, dirs []string) workload.Set {
	r := &reader{named: map[string][]*workload.Workload{}}
	taken := map[string]bool{}
	take := func(dir string) bool {
		abs, _ := filepath.Abs(dir) // without it, a directory may be judged twice
		fresh := !taken[abs]
		taken[abs] = true
		return fresh
	}
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !r.holdsConfig(dir) })
	given := map[string]bool{}
	for _, file := range units {
		given[file] = true
	}
	for _, file := range units {
		t, inside := treeOfUnit(file)
		if own := t.local("/etc/systemd/system/" + filepath.Base(file)); own != t.local(inside) && given[own] {
			continue // it takes the place of the packaged unit
		}
		u, read := r.unit(t, inside)
		t.configDir = configDirOf(u.Command)
		switch own := t.local(t.configDir); {
		case !read:
		case len(units) > 1 || len(dirs) == 0 || isDir(own):
			take(own)
			r.addUnit("unit "+file, t, u)
		default:
			for _, t.dir = range dirs {
				if u, read := r.unit(t, inside); take(t.dir) && read {
					r.addUnit("host "+t.dir, t, u)
				}
			}
		}
	}
	for _, dir := range dirs {
		if take(dir) {
			root, inside, _ := split(dir, "/etc/")
			t := tree{root: root, dir: dir, configDir: cmp.Or(inside, packagedConfigDir)}
			at := workload.Place{File: firstConfig(dir), Line: 1}
			r.add("host "+dir, t, &workload.Container{At: at, Entrypoint: workload.Words(at, "consul", "agent", "-config-dir="+t.configDir)})
		}
	}
	r.Names = r.names
	return r.Set
}

func (r *reader) refuse(file, hint, format string, args ...any) {
	r.Findings = append(r.Findings, workload.Place{File: secret.ShowPath(file)}.Mark(finding.Fail(finding.InputInvalid, hint, format, args...)))
}

func (r *reader) holdsConfig(dir string) bool {
	found := firstConfig(dir) != ""
	if !found {
		r.refuse(dir, "Give --config-dir the directory that Consul's own -config-dir names. Render any templates first.", "it is no readable directory with a .hcl or .json file")
	}
	return found
}

func firstConfig(dir string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext == ".hcl" || ext == ".json" {
			return filepath.Join(dir, entry.Name())
		}
	}
	return ""
}

// treeOfUnit takes a unit that is in no copy of a host's tree for one of this machine.
func treeOfUnit(file string) (t tree, inside string) {
	root, inside, found := split(file, "/etc/systemd/system/", "/usr/local/lib/systemd/system/", "/usr/lib/systemd/system/", "/lib/systemd/system/")
	if !found {
		root, inside = string(filepath.Separator), file
	}
	return tree{Files: machine.Local().Files, root: root}, inside
}

func (r *reader) unit(t tree, file string) (systemd.Unit, bool) {
	u, err := systemd.ReadUnit(t, file)
	if err != nil {
		r.refuse(t.local(file), "Correct the unit. `systemd-analyze verify` says more.", "the unit cannot be read: %v", err)
	}
	return u, err == nil
}

// configDirOf returns the first -config-dir, also of a command that is given to a shell.
func configDirOf(command []string) string {
	words := strings.Fields(strings.ReplaceAll(strings.Join(command, " "), "-config-dir=", "-config-dir "))
	if i := slices.IndexFunc(words, func(word string) bool { return strings.TrimLeft(word, "-") == "config-dir" }); i >= 0 && i+1 < len(words) {
		return path.Join("/", words[i+1])
	}
	return packagedConfigDir
}

func (r *reader) addUnit(subject string, t tree, u systemd.Unit) {
	c := &workload.Container{WorkingDir: u.WorkingDirectory, Env: workload.Env{Vars: map[string]workload.Text{}, Open: len(u.Unread) > 0}}
	texts := map[string]workload.Text{}
	// from returns a file's lines from the last that holds needle on.
	from := func(file, needle string) workload.Text {
		if _, read := texts[file]; !read {
			data, _ := safefile.Read(t.local(file), 1<<20) // it was read a moment ago
			texts[file] = workload.Text{Value: string(data)}
		}
		whole := texts[file].Value
		offset := max(strings.LastIndex(whole, needle), 0)
		return workload.Text{Value: whole[offset:], At: workload.Place{File: t.local(file), Line: 1 + strings.Count(whole[:offset], "\n")}}
	}
	for name, value := range u.Environment {
		c.Env.Vars[name] = workload.Text{Value: value, At: from(u.SetBy[name], name+"=").At}
	}
	command := from(u.CommandFile, "ExecStart=")
	c.At, command.Rows = command.At, strings.Split(command.Value, "\n")
	for _, word := range u.Command {
		c.Entrypoint = append(c.Entrypoint, workload.Text{Value: word, At: command.Locate(1, word)})
	}
	r.add(subject, t, c)
}

func (r *reader) add(subject string, t tree, c *workload.Container) {
	c.Mounts = []workload.Mount{{Path: "/", At: c.At, Host: t.root, Unknown: "is only on the host", ReadOnly: true}}
	home := t.root
	if t.dir != "" {
		c.Mounts = append(c.Mounts, workload.Mount{Path: t.configDir, At: c.At, Host: t.dir, ReadOnly: true})
		if root, _, found := split(t.dir, "/etc/"); found {
			home = root
		} else if home = filepath.Clean(t.dir); strings.HasPrefix(filepath.Base(home), "consul.") {
			home = filepath.Dir(home)
		}
	}
	w := &workload.Workload{
		Subject: subject, At: c.At, Containers: []*workload.Container{c}, Replicas: 1, Exposed: true,
		Network: workload.Network{Attachment: workload.OwnHost, Stack: subject},
	}
	name := strings.ToLower(filepath.Base(home))
	r.Workloads, r.named[name] = append(r.Workloads, w), append(r.named[name], w)
}

// names knows a host by the name of its directory.
func (r *reader) names([]*workload.Workload) workload.Resolver {
	return func(_ *workload.Workload, host string) workload.Peer {
		if found := r.named[host]; len(found) == 1 {
			return workload.Peer{Workloads: found, Direct: true}
		}
		return workload.Peer{}
	}
}
