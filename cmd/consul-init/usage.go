package main

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
)

// usageError turns the parser's error into one that names the fix, and shows no secret.
func usageError(err error, own []string) error {
	const afterDashes = "The agent's own command and flags go after --. See consul-init --help."
	if refusal, is := errors.AsType[*exit.Error](err); is {
		return refusal
	}
	text := withoutSecret(err.Error())
	flag, _, aboutFlag := strings.Cut(strings.TrimPrefix(text, "--"), ":")
	switch {
	case strings.HasPrefix(text, "unexpected argument"):
		// The argument may be a key, so only the parser's suggestion is kept.
		_, suggestion, _ := strings.Cut(text, ", did you mean")
		if suggestion != "" {
			suggestion = "Did you mean" + suggestion + " "
		}
		return exit.Errorf(exit.Usage, suggestion+afterDashes, "there is an argument that consul-init does not take")
	case strings.HasPrefix(text, "unknown flag --"):
		return exit.Errorf(exit.Usage, afterDashes, "%s", strings.TrimSuffix(text, "?"))
	case strings.HasPrefix(text, "unknown flag"):
		// A flag with one dash is likely Consul's, so the suggestion of one of ours would mislead.
		unknown, _, _ := strings.Cut(text, ",")
		return exit.Errorf(exit.Usage, afterDashes, "%s", unknown)
	case aboutFlag && cameFromVariable(flag, own):
		return exit.Errorf(exit.Usage, "Correct or unset the variable.", "%s (from %s)", text, variableOf(flag))
	}
	return exit.Errorf(exit.Usage, "See consul-init --help.", "%s", text)
}

// withoutSecret hides the value that the parser quotes, if that may be a key or a token.
func withoutSecret(text string) string {
	before, after, found := strings.Cut(text, " but got ")
	if !found {
		return text
	}
	quoted, _ := strconv.QuotedPrefix(after)
	value, err := strconv.Unquote(quoted)
	if err == nil && secret.Show(value) == value {
		return text
	}
	return before + " but got " + secret.Redacted
}

func cameFromVariable(flag string, own []string) bool {
	isGiven := slices.ContainsFunc(own, func(arg string) bool { return strings.HasPrefix(arg, "--"+flag) })
	return !isGiven && os.Getenv(variableOf(flag)) != ""
}
