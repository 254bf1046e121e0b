package secret

import (
	"fmt"
	"io"
	"unique"
)

// Redacted stands in for a secret.
const Redacted = "<redacted>"

// Text is a secret. Texts compare with ==, and the zero value is the empty one.
type Text struct {
	// fmt calls no method of a value in an unexported field, but it does not follow a pointer there either.
	handle unique.Handle[string]
}

// New wraps a secret.
func New(text string) Text {
	if text == "" {
		return Text{}
	}
	return Text{unique.Make(text)}
}

// IsSet is false for the empty Text.
func (t Text) IsSet() bool { return t != Text{} }

// Reveal is for a parser, for the agent's own files, and for an address to which
// the agent itself would send the secret, or which the user gave.
func (t Text) Reveal() string {
	if !t.IsSet() {
		return ""
	}
	return t.handle.Value()
}

// Format prints Redacted for every verb.
func (Text) Format(state fmt.State, _ rune) { _, _ = io.WriteString(state, Redacted) }

// MarshalText keeps the secret out of JSON.
func (Text) MarshalText() ([]byte, error) { return []byte(Redacted), nil }

// UnmarshalText reads it from JSON.
func (t *Text) UnmarshalText(text []byte) error {
	*t = New(string(text))
	return nil
}
