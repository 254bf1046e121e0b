package hosts

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/secret"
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

// names resolves a join name to the host whose directory has that name.
func (r *reader) names([]*workload.Workload) workload.Resolver {
	return func(_ *workload.Workload, host string) workload.Resolution {
		if found := r.byName[host]; len(found) == 1 {
			return workload.Resolution{Workloads: found, Direct: true}
		}
		return workload.Resolution{}
	}
}
