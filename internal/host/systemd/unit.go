package systemd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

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

// unitDirs are where a system unit may be, strongest first.
func unitDirs() []string {
	return []string{"/etc/systemd/system", "/run/systemd/system", "/usr/local/lib/systemd/system", "/usr/lib/systemd/system", "/lib/systemd/system"}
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

func templateOf(name string) string {
	if prefix, _, found := strings.Cut(name, "@"); found {
		return prefix + "@.service"
	}
	return name
}

// assignment is a value of the [Service] section, and its file.
type assignment struct{ value, file string }

type service map[string][]assignment

func (s service) last(key string) assignment {
	if all := s[key]; len(all) > 0 {
		return all[len(all)-1]
	}
	return assignment{}
}

func (s service) words(key string) (words []string) {
	for _, a := range s[key] {
		words = append(words, strings.Fields(a.value)...)
	}
	return words
}

func readUnit(files machine.Files, file, name string, dirs []string) (Unit, error) {
	s := service{}
	for _, part := range append([]string{file}, dropIns(files, name, dirs)...) {
		if err := s.add(files, part); err != nil {
			return Unit{}, fmt.Errorf("%s: %w", part, err)
		}
	}
	fill := specifiers(name)
	u := Unit{
		User: fill(s.last("User").value), Group: fill(s.last("Group").value), Type: cmp.Or(s.last("Type").value, "simple"),
		WorkingDirectory: fill(strings.TrimPrefix(s.last("WorkingDirectory").value, "-")),
		CommandFile:      s.last("ExecStart").file, Environment: map[string]string{}, SetBy: map[string]string{},
	}
	u.SupplementaryGroups, u.AmbientCapabilities = s.words("SupplementaryGroups"), s.words("AmbientCapabilities")
	if count := len(s["ExecStart"]); count == 0 {
		return u, fmt.Errorf("%s: its [Service] section has no ExecStart", file)
	} else if count > 1 && u.Type != "oneshot" {
		return u, fmt.Errorf("%s: systemd refuses a second ExecStart; put an empty ExecStart= before it", u.CommandFile)
	}
	if err := u.readEnvironment(files, s, name); err != nil {
		return u, err
	}
	if err := u.expandCommand(s.last("ExecStart").value, fill); err != nil {
		return u, fmt.Errorf("%s: ExecStart: %w", u.CommandFile, err)
	}
	return u, nil
}

// dropIns apply in the order of their names, and of two namesakes only the stronger counts.
func dropIns(files machine.Files, name string, dirs []string) (found []string) {
	byName := map[string]string{}
	for _, dir := range dirs {
		for _, owner := range []string{name, templateOf(name), "service"} {
			entries, _ := files.ReadDir(filepath.Join(dir, owner+".d"))
			for _, entry := range entries {
				if base := entry.Name(); strings.HasSuffix(base, ".conf") && byName[base] == "" {
					byName[base] = filepath.Join(dir, owner+".d", base)
				}
			}
		}
	}
	for _, base := range slices.Sorted(maps.Keys(byName)) {
		// A link to /dev/null masks a drop-in.
		if target, _ := files.Resolve(byName[base]); target != "/dev/null" {
			found = append(found, byName[base])
		}
	}
	return found
}

func readText(files machine.Files, file string) (string, error) {
	data, err := files.ReadFile(file, maxFileSize)
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), err
}

// noise is the lines that systemd passes over even inside a continued one, and the parser does not.
var noise = regexp.MustCompile(`(?m)^[ \t]*[#;].*\n?`)

func (s service) add(files machine.Files, file string) error {
	text, err := readText(files, file)
	if err != nil {
		return err
	}
	options, err := unit.DeserializeOptions(strings.NewReader(noise.ReplaceAllString(text, "")))
	if errors.Is(err, unit.ErrLineTooLong) {
		return fmt.Errorf("a line is longer than %d bytes; continue it with a backslash", unit.SYSTEMD_LINE_MAX)
	} else if err != nil { // its text may quote a secret
		return errors.New("a line is neither [Section] nor Key=value; look for a missing backslash")
	}
	for _, option := range options {
		switch value := strings.TrimSpace(strings.ReplaceAll(option.Value+"\n", "\\\n", " ")); {
		case option.Section != "Service":
		case value == "":
			delete(s, option.Name)
		default:
			s[option.Name] = append(s[option.Name], assignment{value, file})
		}
	}
	return nil
}

func (u *Unit) readEnvironment(files machine.Files, s service, name string) error {
	fill := specifiers(name)
	set := func(variable, value, file string) { u.Environment[variable], u.SetBy[variable] = value, file }
	for key, root := range map[string]string{"State": "%S/", "Runtime": "%t/", "Configuration": "%E/", "Logs": "%L/", "Cache": "%C/"} {
		if a := s.last(key + "Directory"); a.value != "" {
			set(strings.ToUpper(key)+"_DIRECTORY", fill(root+strings.Join(strings.Fields(a.value), ":"+root)), a.file)
		}
	}
	if a := cmp.Or(s.last("LoadCredential"), s.last("LoadCredentialEncrypted"), s.last("SetCredential"), s.last("ImportCredential")); a.value != "" {
		set("CREDENTIALS_DIRECTORY", fill("%d"), a.file)
	}
	for _, a := range s["Environment"] {
		words, _ := splitWords(a.value) // systemd keeps what precedes a fault
		for _, word := range words {
			if variable, value, found := strings.Cut(fill(word), "="); found && variableName.MatchString(variable) {
				set(variable, value, a.file)
			}
		}
	}
	for _, a := range s["EnvironmentFile"] {
		pattern, optional := strings.CutPrefix(fill(a.value), "-")
		for _, file := range matches(files, pattern) {
			text, err := readText(files, file)
			switch {
			case machine.AsUnknown(err) != nil || machine.HasPlaceholder(file):
				u.Unread = append(u.Unread, file)
			case err != nil && (!optional || !errors.Is(err, fs.ErrNotExist)):
				return fmt.Errorf("%s: its EnvironmentFile cannot be read: %w", a.file, err)
			}
			for variable, value := range parseEnvironmentFile(text) {
				set(variable, value, file)
			}
		}
	}
	return nil
}

// matches expands wildcards in a path's last part. With no match it returns the pattern.
func matches(files machine.Files, pattern string) (found []string) {
	if dir, base := path.Split(pattern); strings.ContainsAny(base, "*?[") {
		entries, _ := files.ReadDir(dir)
		for _, entry := range entries {
			if fits, _ := path.Match(base, entry.Name()); fits {
				found = append(found, dir+entry.Name())
			}
		}
	}
	if found == nil {
		return []string{pattern}
	}
	return found
}
