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

// serviceSection is the [Service] section of a unit and its drop-ins: for each key, its assignments in order.
type serviceSection map[string][]assignment

// last returns the assignment that wins, for a key that takes one value.
func (s serviceSection) last(key string) assignment {
	if all := s[key]; len(all) > 0 {
		return all[len(all)-1]
	}
	return assignment{}
}

// words returns the words of all assignments, for a key that takes a list.
func (s serviceSection) words(key string) []string {
	var words []string
	for _, a := range s[key] {
		words = append(words, strings.Fields(a.value)...)
	}
	return words
}

// commentLine is removed before parsing. systemd skips a comment even inside a continued line, and the parser does not.
var commentLine = regexp.MustCompile(`(?m)^[ \t]*[#;].*\n?`)

// add applies one file over those before it.
func (s serviceSection) add(files machine.Files, file string) error {
	text, err := readText(files, file)
	if err != nil {
		return err
	}
	text = commentLine.ReplaceAllString(text, "")
	options, err := unit.DeserializeOptions(strings.NewReader(text))
	if errors.Is(err, unit.ErrLineTooLong) {
		return fmt.Errorf("a line is longer than %d bytes; continue it with a backslash", unit.SYSTEMD_LINE_MAX)
	}
	if err != nil { // the parser's own message may quote a secret
		return errors.New("a line is neither [Section] nor Key=value; look for a missing backslash")
	}

	for _, option := range options {
		if option.Section != "Service" {
			continue
		}
		value := joinContinuedLines(option.Value)
		if value == "" { // an empty assignment resets the key
			delete(s, option.Name)
			continue
		}
		s[option.Name] = append(s[option.Name], assignment{value: value, file: file})
	}
	return nil
}

// joinContinuedLines puts a space for each backslash that ends a line, the last line included.
func joinContinuedLines(value string) string {
	return strings.TrimSpace(strings.ReplaceAll(value+"\n", "\\\n", " "))
}

// readText returns a file without its byte order mark, and with Unix line ends.
func readText(files machine.Files, file string) (string, error) {
	data, err := files.ReadFile(file, maxFileSize)
	text := strings.TrimPrefix(string(data), "\ufeff")
	return strings.ReplaceAll(text, "\r\n", "\n"), err
}
