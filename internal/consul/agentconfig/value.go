package agentconfig

import (
	"errors"
	"strconv"

	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// Value is a setting and where it was set.
type Value[T string | int | bool | secret.Text] struct {
	V T
	// Source is a flag or a file. It is empty for Consul's default.
	Source string
	// Unknown means that only the agent's own host knows it. V is then no more than a label.
	Unknown bool
}

// IsSet reports whether the user set the value.
func (v Value[T]) IsSet() bool { return v.Source != "" }

// List is a list setting. Each entry has its own source.
type List []Value[string]

// Problem is a fault in the user's settings. It never quotes a secret.
type Problem struct {
	Cause, Fix, Source string
}

// setting takes a value from a flag's text, or from a decoded JSON or HCL tree.
// Its errors complete the sentence "it must be".
type setting interface {
	fromFlag(text, source string) error
	fromTree(node any, source string) error
}

var (
	errNotBool   = errors.New("true or false, without quotes")
	errNotInt    = errors.New("a whole number, without quotes")
	errNotString = errors.New("a string in quotes")
	errNotList   = errors.New(`a list of strings, such as ["consul"]`)
)

func (v *Value[T]) fromFlag(text, source string) error {
	if machine.HasPlaceholder(text) && !v.isText() {
		v.Source = source
		v.Unknown = true
		return nil
	}

	var parsed T
	switch target := any(&parsed).(type) {
	case *string:
		*target = text
	case *secret.Text:
		*target = secret.New(text)
	case *int:
		number, err := strconv.Atoi(text)
		if err != nil {
			return errNotInt
		}
		*target = number
	case *bool:
		truth, err := strconv.ParseBool(text)
		if err != nil {
			return errNotBool
		}
		*target = truth
	}
	*v = Value[T]{V: parsed, Source: source, Unknown: machine.HasPlaceholder(text)}
	return nil
}

func (v *Value[T]) fromTree(node any, source string) error {
	// Consul takes a list of one for its element, and cuts a fraction off.
	if list, ok := node.([]any); ok && len(list) == 1 {
		node = list[0]
		if node == nil {
			return nil
		}
	}
	if number, ok := node.(float64); ok {
		node = int(number)
	}

	if text, ok := node.(string); ok {
		// A placeholder may stand for a number or a boolean too.
		if v.isText() || machine.HasPlaceholder(text) {
			return v.fromFlag(text, source)
		}
	}
	if parsed, ok := node.(T); ok {
		*v = Value[T]{V: parsed, Source: source}
		return nil
	}
	switch any(v.V).(type) {
	case int:
		return errNotInt
	case bool:
		return errNotBool
	}
	return errNotString
}

func (v *Value[T]) isText() bool {
	switch any(v.V).(type) {
	case int, bool:
		return false
	}
	return true
}

func (l *List) fromFlag(text, source string) error {
	*l = append(*l, Value[string]{V: text, Source: source, Unknown: machine.HasPlaceholder(text)})
	return nil
}

func (l *List) fromTree(node any, source string) error {
	entries, ok := node.([]any)
	if !ok {
		return errNotList
	}
	for _, node := range entries {
		entry := Value[string]{Source: source}
		if node != nil {
			if err := entry.fromTree(node, source); err != nil {
				return errNotList
			}
		}
		*l = append(*l, entry)
	}
	return nil
}
