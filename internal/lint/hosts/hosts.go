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
	// byName holds the hosts by the directory that their files are under.
	byName map[string][]*workload.Workload
	// taken holds the absolute paths of the config directories that belong to a workload.
	taken map[string]bool
}

// Read returns a workload for each unit, and for each config directory that no unit reads.
// If there is only one unit, and its own config directory is missing, it is run with each of dirs.
func Read(units, dirs []string) workload.Set {
	r := &reader{byName: map[string][]*workload.Workload{}, taken: map[string]bool{}}
	dirs = slices.DeleteFunc(slices.Clone(dirs), func(dir string) bool { return !r.holdsConfig(dir) })

	r.addUnits(units, dirs)
	for _, dir := range dirs {
		if r.take(dir) {
			r.addConfigDir(dir)
		}
	}
	r.Names = r.names
	return r.Set
}

// take notes that a config directory belongs to a workload, and reports whether it was free.
func (r *reader) take(dir string) bool {
	abs, _ := filepath.Abs(dir) // so that two spellings of one directory count once
	wasFree := !r.taken[abs]
	r.taken[abs] = true
	return wasFree
}

func (r *reader) addUnits(units, dirs []string) {
	given := map[string]bool{}
	for _, file := range units {
		given[file] = true
	}

	for _, file := range units {
		files, inside := hostFilesOfUnit(file)
		// A unit in /etc takes the place of the packaged one of the same name.
		override := files.localPath("/etc/systemd/system/" + filepath.Base(file))
		if override != files.localPath(inside) && given[override] {
			continue
		}
		u, read := r.unit(files, inside)
		if !read {
			continue
		}

		files.configDir = configDirOf(u.Command)
		ownDir := files.localPath(files.configDir)
		if len(units) == 1 && len(dirs) > 0 && !isDir(ownDir) {
			r.addUnitWithEachDir(files, inside, dirs)
			continue
		}
		r.take(ownDir)
		r.addUnit("unit "+file, files, u)
	}
}

// addUnitWithEachDir adds a host for each of dirs. The unit is read again for
// each, because its EnvironmentFile may be in that directory.
func (r *reader) addUnitWithEachDir(files hostFiles, file string, dirs []string) {
	for _, dir := range dirs {
		files.dir = dir
		u, read := r.unit(files, file)
		wasFree := r.take(dir)
		if read && wasFree {
			r.addUnit("host "+dir, files, u)
		}
	}
}

// addConfigDir adds a host that runs a plain `consul agent` on dir.
func (r *reader) addConfigDir(dir string) {
	root, inside, _ := splitAtHostDir(dir, "/etc/")
	files := hostFiles{root: root, dir: dir, configDir: cmp.Or(inside, packagedConfigDir)}
	at := workload.Place{File: firstConfig(dir), Line: 1}
	command := workload.TextsAt(at, "consul", "agent", "-config-dir="+files.configDir)
	r.add("host "+dir, files, &workload.Container{At: at, Entrypoint: command})
}

func (r *reader) refuse(file, hint, format string, args ...any) {
	at := workload.Place{File: secret.ShowPath(file)}
	r.Findings = append(r.Findings, at.Mark(finding.Fail(finding.InputInvalid, hint, format, args...)))
}

func (r *reader) holdsConfig(dir string) bool {
	found := firstConfig(dir) != ""
	if !found {
		r.refuse(dir, "Give --config-dir the directory that Consul's own -config-dir names. Render any templates first.",
			"it is no readable directory with a .hcl or .json file")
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

// hostFilesOfUnit returns the host's files around a unit, and the unit's path among them.
// A unit that is in no copy of a host's tree is taken to be this machine's.
func hostFilesOfUnit(file string) (files hostFiles, inside string) {
	root, inside, found := splitAtHostDir(file,
		"/etc/systemd/system/", "/usr/local/lib/systemd/system/", "/usr/lib/systemd/system/", "/lib/systemd/system/")
	if !found {
		root = string(filepath.Separator)
		inside = file
	}
	return hostFiles{Files: machine.Local().Files, root: root}, inside
}

func (r *reader) unit(files hostFiles, file string) (systemd.Unit, bool) {
	u, err := systemd.ReadUnit(files, file)
	if err != nil {
		r.refuse(files.localPath(file), "Correct the unit. `systemd-analyze verify` says more.", "the unit cannot be read: %v", err)
	}
	return u, err == nil
}

// configDirOf returns the first -config-dir, also of a command that is given to a shell.
func configDirOf(command []string) string {
	words := strings.Fields(strings.ReplaceAll(strings.Join(command, " "), "-config-dir=", "-config-dir "))
	i := slices.IndexFunc(words, func(word string) bool { return strings.TrimLeft(word, "-") == "config-dir" })
	if i >= 0 && i+1 < len(words) {
		return path.Join("/", words[i+1])
	}
	return packagedConfigDir
}

func (r *reader) addUnit(subject string, files hostFiles, u systemd.Unit) {
	contents := map[string]string{}
	// from returns a file's text from the last occurrence of needle on.
	from := func(file, needle string) workload.Text {
		if _, read := contents[file]; !read {
			data, _ := safefile.Read(files.localPath(file), 1<<20) // it was read a moment ago
			contents[file] = string(data)
		}
		whole := contents[file]
		offset := max(strings.LastIndex(whole, needle), 0)
		line := 1 + strings.Count(whole[:offset], "\n")
		return workload.Text{Value: whole[offset:], At: workload.Place{File: files.localPath(file), Line: line}}
	}

	env := workload.Env{Vars: map[string]workload.Text{}, Incomplete: len(u.Unread) > 0}
	for name, value := range u.Environment {
		env.Vars[name] = workload.Text{Value: value, At: from(u.SetBy[name], name+"=").At}
	}

	command := from(u.CommandFile, "ExecStart=")
	command.Rows = strings.Split(command.Value, "\n")
	c := &workload.Container{At: command.At, WorkingDir: u.WorkingDirectory, Env: env}
	for _, word := range u.Command {
		c.Entrypoint = append(c.Entrypoint, workload.Text{Value: word, At: command.Locate(1, word)})
	}
	r.add(subject, files, c)
}

// add adds a host. It is described as one container in which the host's files are mounted.
func (r *reader) add(subject string, files hostFiles, c *workload.Container) {
	c.Mounts = []workload.Mount{{Path: "/", At: c.At, Host: files.root, Unknown: "is only on the host", ReadOnly: true}}
	if files.dir != "" {
		c.Mounts = append(c.Mounts, workload.Mount{Path: files.configDir, At: c.At, Host: files.dir, ReadOnly: true})
	}

	w := &workload.Workload{
		Subject:    subject,
		At:         c.At,
		Containers: []*workload.Container{c},
		Replicas:   1,
		Exposed:    true,
		Network:    workload.Network{Attachment: workload.OwnHost, Stack: subject},
	}
	r.Workloads = append(r.Workloads, w)
	name := strings.ToLower(filepath.Base(files.hostDir()))
	r.byName[name] = append(r.byName[name], w)
}

// hostDir returns the directory that is named after the host: web-1 for both
// web-1/etc/consul.d and web-1/consul.d.
func (files hostFiles) hostDir() string {
	if files.dir == "" {
		return files.root
	}
	if root, _, found := splitAtHostDir(files.dir, "/etc/"); found {
		return root
	}
	dir := filepath.Clean(files.dir)
	if strings.HasPrefix(filepath.Base(dir), "consul.") {
		return filepath.Dir(dir)
	}
	return dir
}

// names resolves a join name to the host whose directory has that name.
func (r *reader) names([]*workload.Workload) workload.Resolver {
	return func(_ *workload.Workload, host string) workload.Resolution {
		if found := r.byName[host]; len(found) == 1 {
			return workload.Resolution{Workloads: found, Direct: true}
		}
		return workload.Resolution{}
	}
}
