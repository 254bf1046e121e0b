package systemd

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

const maxFileSize = 1 << 20

// Unit is what systemd makes of a service's files. A value that cannot be known
// from them, such as that of %H, is a machine.Placeholder.
type Unit struct {
	// Command is ExecStart, expanded. CommandFile is the file that sets it.
	Command     []string
	CommandFile string
	Environment map[string]string
	// SetBy names the file that sets each variable.
	SetBy map[string]string
	// Unread holds the environment files of which Files knows nothing.
	Unread []string

	User, Group, WorkingDirectory, Type string

	SupplementaryGroups, AmbientCapabilities []string
}

// Fill gives a specifier, such as %H, its value on this host.
func (u *Unit) Fill(specifier, value string) {
	fill := strings.NewReplacer(machine.Placeholder(specifier), value).Replace
	for i, word := range u.Command {
		u.Command[i] = fill(word)
	}
	for name, text := range u.Environment {
		u.Environment[name] = fill(text)
	}
}

// unitDirs are where a system unit may be, in order of precedence.
func unitDirs() []string {
	return []string{
		"/etc/systemd/system",
		"/run/systemd/system",
		"/usr/local/lib/systemd/system",
		"/usr/lib/systemd/system",
		"/lib/systemd/system",
	}
}

// FindUnit reads the installed service of that name, with or without ".service".
func FindUnit(files machine.Files, name string) (Unit, error) {
	name = strings.TrimSuffix(name, ".service") + ".service"
	for _, file := range []string{name, templateOf(name)} {
		for _, dir := range unitDirs() {
			if machine.Exists(files, path.Join(dir, file)) {
				return readUnit(files, path.Join(dir, file), name, unitDirs())
			}
		}
	}
	return Unit{}, fmt.Errorf("there is no %s in %s", name, strings.Join(unitDirs(), ", "))
}

// ReadUnit reads a unit file and its drop-ins: those beside it, and if it is in
// one of systemd's directories, those in the others.
func ReadUnit(files machine.Files, file string) (Unit, error) {
	dirs := []string{filepath.Dir(file)}
	if slices.Contains(unitDirs(), filepath.ToSlash(dirs[0])) {
		dirs = unitDirs()
	}
	return readUnit(files, file, filepath.Base(file), dirs)
}

// templateOf turns consul@dc2.service into consul@.service. Any other name stays as it is.
func templateOf(name string) string {
	if prefix, _, found := strings.Cut(name, "@"); found {
		return prefix + "@.service"
	}
	return name
}

// readUnit reads the unit called name from file, and from its drop-ins in dirs.
func readUnit(files machine.Files, file, name string, dirs []string) (Unit, error) {
	section := serviceSection{}
	for _, part := range append([]string{file}, dropIns(files, name, dirs)...) {
		if err := section.add(files, part); err != nil {
			return Unit{}, fmt.Errorf("%s: %w", part, err)
		}
	}

	fill := specifierFiller(name)
	execStart := section.last("ExecStart")
	u := Unit{
		CommandFile:         execStart.file,
		Environment:         map[string]string{},
		SetBy:               map[string]string{},
		User:                fill(section.last("User").value),
		Group:               fill(section.last("Group").value),
		WorkingDirectory:    fill(strings.TrimPrefix(section.last("WorkingDirectory").value, "-")),
		Type:                cmp.Or(section.last("Type").value, "simple"),
		SupplementaryGroups: section.words("SupplementaryGroups"),
		AmbientCapabilities: section.words("AmbientCapabilities"),
	}

	commands := len(section["ExecStart"])
	if commands == 0 {
		return u, fmt.Errorf("%s: its [Service] section has no ExecStart", file)
	}
	if commands > 1 && u.Type != "oneshot" {
		return u, fmt.Errorf("%s: systemd refuses a second ExecStart; put an empty ExecStart= before it", u.CommandFile)
	}

	if err := u.readEnvironment(files, section, fill); err != nil {
		return u, err
	}
	if err := u.expandCommand(execStart.value, fill); err != nil {
		return u, fmt.Errorf("%s: ExecStart: %w", u.CommandFile, err)
	}
	return u, nil
}

// dropIns returns the unit's drop-in files in the order in which they apply, which
// is that of their names. Of two with the same name, only the one found first counts.
func dropIns(files machine.Files, name string, dirs []string) []string {
	byName := map[string]string{}
	for _, dir := range dirs {
		for _, owner := range []string{name, templateOf(name), "service"} {
			dropInDir := filepath.Join(dir, owner+".d")
			entries, _ := files.ReadDir(dropInDir)
			for _, entry := range entries {
				base := entry.Name()
				if strings.HasSuffix(base, ".conf") && byName[base] == "" {
					byName[base] = filepath.Join(dropInDir, base)
				}
			}
		}
	}

	var found []string
	for _, base := range slices.Sorted(maps.Keys(byName)) {
		// A link to /dev/null masks a drop-in.
		if target, _ := files.Resolve(byName[base]); target != "/dev/null" {
			found = append(found, byName[base])
		}
	}
	return found
}
