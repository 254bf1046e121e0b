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
