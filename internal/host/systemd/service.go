package systemd

import (
	"errors"
	"strings"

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

// add applies one file over those before it. It reads by systemd's rules. The parser of go-systemd
// does not: it refuses a long line, and a stray line without "=", which systemd passes over.
func (s serviceSection) add(files machine.Files, file string) error {
	text, err := readText(files, file)
	if err != nil {
		return err
	}

	inService := false
	for _, line := range logicalLines(text) {
		if strings.HasPrefix(line, "[") {
			if !strings.HasSuffix(line, "]") { // the line is not quoted, since it may hold a secret
				return errors.New("a line is neither [Section] nor Key=value; look for a missing backslash")
			}
			inService = line == "[Service]"
			continue
		}

		key, value, assigns := strings.Cut(line, "=")
		key = strings.TrimSpace(key)
		value = strings.TrimSpace(value)
		switch {
		case !inService || !assigns:
			continue
		case value == "": // an empty assignment resets the key
			delete(s, key)
		default:
			s[key] = append(s[key], assignment{value: value, file: file})
		}
	}
	return nil
}

// logicalLines joins each line that ends in a backslash to the next. It drops comments, even between such lines.
func logicalLines(text string) []string {
	var lines []string
	var pending strings.Builder
	for line := range strings.SplitSeq(text+"\n", "\n") {
		start := strings.TrimLeft(line, " \t")
		if strings.HasPrefix(start, "#") || strings.HasPrefix(start, ";") {
			continue
		}

		backslashes := len(line) - len(strings.TrimRight(line, `\`))
		if backslashes%2 == 1 {
			pending.WriteString(line[:len(line)-1] + " ")
			continue
		}
		lines = append(lines, strings.TrimSpace(pending.String()+line))
		pending.Reset()
	}
	return lines
}

// readText returns a file without its byte order mark, and with Unix line ends.
func readText(files machine.Files, file string) (string, error) {
	data, err := files.ReadFile(file, maxFileSize)
	text := strings.TrimPrefix(string(data), "\ufeff")
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}
