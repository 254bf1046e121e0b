package systemd

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// maxCommand is the most that Linux passes to a program, at the usual stack size.
const maxCommand = 2 << 20

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	specifier    = regexp.MustCompile(`%[%A-Za-z]`)
	reference    = regexp.MustCompile(`\$\$|\$\{\w+\}`)
)

// specifiers returns what fills in %n and its like, for the unit of that name.
func specifiers(name string) func(string) string {
	stem := strings.TrimSuffix(name, ".service")
	prefix, instance, isTemplate := strings.Cut(stem, "@")
	if isTemplate {
		instance = cmp.Or(instance, machine.Placeholder("%i"))
	}
	known := map[string]string{
		"%%": "%", "%n": name, "%N": stem, "%p": prefix, "%i": instance, "%I": strings.ReplaceAll(instance, "-", "/"),
		"%S": "/var/lib", "%E": "/etc", "%t": "/run", "%L": "/var/log", "%C": "/var/cache", "%d": "/run/credentials/" + name,
	}
	return func(text string) string {
		return specifier.ReplaceAllStringFunc(text, func(found string) string {
			if value, isKnown := known[found]; isKnown {
				return value
			}
			return machine.Placeholder(found)
		})
	}
}

// splitWords splits at white space, and resolves quotes and C's escapes.
func splitWords(text string) (words []string, err error) {
	var word strings.Builder
	var quote byte
	started := false
	for text += " "; text != ""; {
		c, rest := text[0], text[1:]
		switch {
		case c == '\\' && rest != " ":
			escape := strings.Replace(text[:2], `\s`, " ", 1) + text[2:min(len(text), 10)]
			if r, _, tail, err := strconv.UnquoteChar(escape, 0); err == nil {
				word.WriteRune(r)
				rest = text[min(len(text), 10)-len(tail):]
			} else if strings.IndexByte(`"' `, rest[0]) >= 0 {
				word.WriteByte(rest[0])
				rest = rest[1:]
			} else {
				word.WriteByte(c)
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t' || c == '\n'):
			if started {
				words = append(words, word.String())
			}
			word.Reset()
			text, started = rest, false
			continue
		default:
			word.WriteByte(c)
		}
		text, started = rest, true
	}
	if quote != 0 {
		err = errors.New("a quote is not closed")
	}
	return words, err
}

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
