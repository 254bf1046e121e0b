package workload

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// MaxValue is the longest argument or variable that Linux passes to a program.
// It also keeps variables that double each other from filling memory.
const MaxValue = 128 << 10

// Place is a line of a deployment file.
type Place struct {
	File string
	Line int
}

// Mark puts a finding at the place.
func (p Place) Mark(f finding.Finding) finding.Finding {
	f.File, f.Line = p.File, p.Line
	return f
}

// Text is a value and where it was written.
type Text struct {
	Value string
	At    Place
	// Verbatim says that Value's lines are the file's own, from At on.
	Verbatim bool
	// Rows are the file's lines from At on, if Value was folded from several.
	Rows []string
}

// Unknown returns a Text that only the cluster knows.
func Unknown(what string, at Place) Text {
	// A shell would split it at a space, and a quote would end a JSON string.
	what = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || strings.ContainsRune("\"'`\\$()|&;<>*?[]{}#,=:", r) {
			return '_'
		}
		return r
	}, what)
	return Text{Value: machine.Placeholder(what), At: at}
}

// IsUnknown reports whether some of the value is not known.
func (t Text) IsUnknown() bool { return machine.HasPlaceholder(t.Value) }

// StartsUnknown reports whether the value is unknown from its first character, so that not even its kind can be told.
func (t Text) StartsUnknown() bool {
	first, _ := utf8.DecodeRuneInString(t.Value)
	return machine.HasPlaceholder(string(first))
}

// Locate returns the place of a word that is on the given line of Value.
func (t Text) Locate(line int, word string) Place {
	if t.Verbatim {
		return Place{File: t.At.File, Line: t.At.Line + max(line-1, 0)}
	}
	// The part after = may have been written as a variable.
	name, _, _ := strings.Cut(word, "=")
	for _, needle := range []string{word, name + "=", name} {
		for i, row := range t.Rows {
			if strings.Contains(row, needle) {
				return Place{File: t.At.File, Line: t.At.Line + i}
			}
		}
	}
	return t.At
}

// Expanded returns t with the value that it has after its variables were expanded.
// lastVariable is the last of them. If it is all of the value, or all that follows
// "-flag=", then any fault is in that variable, so the result gets the variable's place.
func (t Text) Expanded(value string, lastVariable Text) Text {
	if len(value) > MaxValue {
		return Unknown("too-long", t.At)
	}
	t.Verbatim = t.Verbatim && strings.Count(value, "\n") == strings.Count(t.Value, "\n")
	t.Value = value

	_, flagValue, _ := strings.Cut(value, "=")
	switch {
	case lastVariable.Value == "" || lastVariable.At.File == "" || lastVariable.IsUnknown():
		return t
	case value == lastVariable.Value:
		return lastVariable
	case flagValue == lastVariable.Value && strings.HasPrefix(value, "-"):
		return Text{Value: value, At: lastVariable.At}
	}
	return t
}

// Values returns the texts without their places.
func Values(texts []Text) []string {
	values := make([]string, len(texts))
	for i, text := range texts {
		values[i] = text.Value
	}
	return values
}

// TextsAt returns values that were all written at one place.
func TextsAt(at Place, values ...string) []Text {
	texts := make([]Text, len(values))
	for i, value := range values {
		texts[i] = Text{Value: value, At: at}
	}
	return texts
}

// ContainsAny reports whether text holds any of words.
func ContainsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}
