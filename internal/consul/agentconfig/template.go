package agentconfig

import (
	"errors"
	"strings"
	"text/template/parse"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// IsTemplate reports whether text is a go-sockaddr template.
func IsTemplate(text string) bool { return strings.Contains(text, "{{") }

// ExpandTemplate evaluates a go-sockaddr template into its words. Any other
// text is returned whole.
func ExpandTemplate(host machine.Network, text string) ([]string, error) {
	if !IsTemplate(text) {
		return []string{text}, nil
	}
	expanded, err := host.ExpandTemplate(text)
	switch {
	case machine.HasPlaceholder(text):
		return nil, &machine.Unknown{Why: "is known only where the agent runs"}
	case machine.AsUnknown(err) != nil:
		// The host is unknown, but a template's syntax is the same on every host.
		syntax := parse.Tree{Mode: parse.SkipFuncCheck}
		if _, syntaxErr := syntax.Parse(text, "", "", map[string]*parse.Tree{}); syntaxErr != nil {
			err = syntaxErr
		}
	}
	if err != nil && machine.AsUnknown(err) == nil && mayHoldSecret(text) {
		err = errors.New("it cannot be evaluated") // the parser quotes the text
	}
	return strings.Fields(expanded), err
}
