package systemd

import (
	"cmp"
	"errors"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// maxCommand is the most that Linux passes to a program, at the usual stack size.
const maxCommand = 2 << 20

// expandCommand follows systemd.service(5): $NAME as a word of its own is split,
// ${NAME} anywhere is not, and $NAME inside a word stays as it is.
func (u *Unit) expandCommand(line string, fill func(string) string) error {
	words, err := splitWords(line)
	if err != nil || len(words) == 0 {
		return cmp.Or(err, errors.New("it names no program"))
	}
	program, args := strings.TrimLeft(words[0], "@-:+!"), words[1:]
	prefixes := strings.TrimSuffix(words[0], program)
	if strings.Contains(prefixes, "@") && len(args) > 0 {
		args = args[1:]
	}
	u.Command = []string{fill(program)}
	size := 0
	lookUp := func(name string) string {
		value, set := u.Environment[name]
		if size += len(value); size > maxCommand {
			return ""
		} else if !set && len(u.Unread) > 0 {
			return machine.Placeholder(name)
		}
		return value
	}
	for _, word := range args {
		switch word = fill(word); {
		case strings.Contains(prefixes, ":"):
			u.Command = append(u.Command, word)
		case strings.HasPrefix(word, "$") && variableName.MatchString(word[1:]):
			parts, _ := splitWords(lookUp(word[1:]))
			u.Command = append(u.Command, parts...)
		default:
			u.Command = append(u.Command, reference.ReplaceAllStringFunc(word, func(found string) string {
				if found == "$$" {
					return "$"
				}
				return lookUp(found[2 : len(found)-1])
			}))
		}
	}
	if size > maxCommand {
		return errors.New("its variables expand to more than 2 MiB")
	}
	return nil
}
