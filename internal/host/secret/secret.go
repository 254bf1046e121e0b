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
	// When a Text is in an unexported field, fmt prints its contents without calling Format.
	// But fmt follows no pointer there, so behind a handle the secret stays hidden.
	handle unique.Handle[string]
}

// New wraps a secret.
func New(text string) Text {
	if text == "" {
		return Text{}
	}
	return Text{handle: unique.Make(text)}
}

// IsSet is false for the empty Text.
func (t Text) IsSet() bool { return t != Text{} }

// Reveal returns the secret. Use it only to parse it, to write the agent's own files, or to
// send it to an address that the user gave or that the agent itself would send it to.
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
