package systemd

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/consul-init/consul-init/internal/host/machine"
)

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

func readText(files machine.Files, file string) (string, error) {
	data, err := files.ReadFile(file, maxFileSize)
	return strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n"), err
}
