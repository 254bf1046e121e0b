package systemd

import (
	"errors"
	"regexp"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// maxCommand is the most that Linux passes to a program, at the usual stack size.
const maxCommand = 2 << 20

var (
	variableName = regexp.MustCompile(`^` + namePattern + `$`)
	// inlineReference is what systemd expands inside a word: $$ and ${NAME}.
	inlineReference = regexp.MustCompile(`\$\$|\$\{\w+\}`)
)

// expandCommand sets the unit's Command from the value of ExecStart.
func (u *Unit) expandCommand(line string, fill func(string) string) error {
	words, err := splitWords(line)
	if err != nil {
		return err
	}
	if len(words) == 0 {
		return errors.New("it names no program")
	}

	// Of the prefixes to the program, two matter here. After @, the next word is
	// argv[0] and no argument. After :, variables are not expanded.
	program := strings.TrimLeft(words[0], "@-:+!")
	prefixes := strings.TrimSuffix(words[0], program)
	args := words[1:]
	if strings.Contains(prefixes, "@") && len(args) > 0 {
		args = args[1:]
	}

	u.Command = []string{fill(program)}
	expander := variableExpander{unit: u}
	for _, arg := range args {
		if strings.Contains(prefixes, ":") {
			u.Command = append(u.Command, fill(arg))
		} else {
			u.Command = append(u.Command, expander.expand(fill(arg))...)
		}
	}
	if expander.size > maxCommand {
		return errors.New("its variables expand to more than 2 MiB")
	}
	return nil
}

// variableExpander puts a unit's variables into its arguments.
type variableExpander struct {
	unit *Unit
	// size counts the bytes put in so far. Past maxCommand no more are, which bounds the memory used.
	size int
}

// expand follows systemd.service(5): $NAME as a word of its own is split,
// ${NAME} anywhere is not, and $NAME inside a word stays as it is.
func (e *variableExpander) expand(word string) []string {
	if name, ok := strings.CutPrefix(word, "$"); ok && variableName.MatchString(name) {
		words, _ := splitWords(e.valueOf(name))
		return words
	}

	expanded := inlineReference.ReplaceAllStringFunc(word, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		return e.valueOf(strings.Trim(reference, "${}"))
	})
	return []string{expanded}
}

func (e *variableExpander) valueOf(name string) string {
	value, isSet := e.unit.Environment[name]
	e.size += len(value)
	switch {
	case e.size > maxCommand:
		return ""
	case !isSet && len(e.unit.Unread) > 0: // a file that could not be read may set it
		return machine.Placeholder(name)
	}
	return value
}
