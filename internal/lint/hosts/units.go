package hosts

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/safefile"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/lint/workload"
)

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
		r.refuse(files.localPath(file), "Correct the unit. `systemd-analyze verify` says more.",
			"the unit cannot be read: %v", err)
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
