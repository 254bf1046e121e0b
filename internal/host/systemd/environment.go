package systemd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// readEnvironment fills in the unit's variables, in the order in which they override each other.
func (u *Unit) readEnvironment(files machine.Files, section serviceSection, fill func(string) string) error {
	u.setDirectoryVariables(section, fill)

	for _, a := range section["Environment"] {
		words, _ := splitWords(a.value) // systemd keeps the words before a fault
		for _, word := range words {
			variable, value, found := strings.Cut(fill(word), "=")
			if found && variableName.MatchString(variable) {
				u.setVariable(variable, value, a.file)
			}
		}
	}

	for _, a := range section["EnvironmentFile"] {
		pattern, optional := strings.CutPrefix(fill(a.value), "-")
		for _, file := range expandWildcards(files, pattern) {
			if err := u.readEnvironmentFile(files, file, optional); err != nil {
				return fmt.Errorf("%s: its EnvironmentFile cannot be read: %w", a.file, err)
			}
		}
	}
	return nil
}

func (u *Unit) setVariable(name, value, file string) {
	u.Environment[name] = value
	u.SetBy[name] = file
}

// setDirectoryVariables sets the variables that name the directories which systemd makes for a unit.
func (u *Unit) setDirectoryVariables(section serviceSection, fill func(string) string) {
	for _, kind := range []struct{ key, variable, root string }{
		{key: "StateDirectory", variable: "STATE_DIRECTORY", root: "%S/"},
		{key: "RuntimeDirectory", variable: "RUNTIME_DIRECTORY", root: "%t/"},
		{key: "ConfigurationDirectory", variable: "CONFIGURATION_DIRECTORY", root: "%E/"},
		{key: "LogsDirectory", variable: "LOGS_DIRECTORY", root: "%L/"},
		{key: "CacheDirectory", variable: "CACHE_DIRECTORY", root: "%C/"},
	} {
		a := section.last(kind.key)
		if a.value == "" {
			continue
		}
		var paths []string
		for name := range strings.FieldsSeq(a.value) {
			paths = append(paths, kind.root+name)
		}
		u.setVariable(kind.variable, fill(strings.Join(paths, ":")), a.file)
	}

	credential := cmp.Or(
		section.last("LoadCredential"),
		section.last("LoadCredentialEncrypted"),
		section.last("SetCredential"),
		section.last("ImportCredential"),
	)
	if credential.value != "" {
		u.setVariable("CREDENTIALS_DIRECTORY", fill("%d"), credential.file)
	}
}

func (u *Unit) readEnvironmentFile(files machine.Files, file string, optional bool) error {
	text, err := readText(files, file)
	switch {
	case machine.AsUnknown(err) != nil || machine.HasPlaceholder(file):
		u.Unread = append(u.Unread, file)
	case optional && errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}

	for variable, value := range parseEnvironmentFile(text) {
		u.setVariable(variable, value, file)
	}
	return nil
}

// expandWildcards expands those in a path's last part. With no match it returns the pattern.
func expandWildcards(files machine.Files, pattern string) []string {
	dir, base := path.Split(pattern)
	if !strings.ContainsAny(base, "*?[") {
		return []string{pattern}
	}

	var found []string
	entries, _ := files.ReadDir(dir)
	for _, entry := range entries {
		if matches, _ := path.Match(base, entry.Name()); matches {
			found = append(found, dir+entry.Name())
		}
	}
	if len(found) == 0 {
		return []string{pattern}
	}
	return found
}
