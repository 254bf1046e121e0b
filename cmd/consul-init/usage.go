package main

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/alecthomas/kong"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
)

const unexpectedArgument = "unexpected argument "

// explainRefusal tells an unknown command from a fault in the arguments of a known one.
func explainRefusal(refusal *kong.ParseError, own []string) error {
	if selected := refusal.Context.Selected(); selected != nil {
		return usageError(refusal, selected.Name, own)
	}
	if rest, isArgument := strings.CutPrefix(refusal.Error(), unexpectedArgument); isArgument {
		word, _, _ := strings.Cut(rest, ", did you mean")
		return unknownCommand(word)
	}
	return usageError(refusal, "", own)
}

// unknownCommand names the command that was probably meant.
func unknownCommand(word string) error {
	const seeList = "`consul-init help` lists the commands."

	// A gossip key has at least 22 characters, and a token 36. What may be either is not repeated.
	const longestWord = 16
	onlyLetters := strings.Trim(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz-") == ""
	if len(word) > longestWord || !onlyLetters {
		return exit.Errorf(exit.Usage, seeList, "what stands in the place of the command is not one")
	}
	fix := strings.TrimSpace(suggestCommand(strings.ToLower(word)) + " " + seeList)
	return exit.Errorf(exit.Usage, fix, "there is no command %q", word)
}

// suggestCommand returns a sentence for a word that other tools know, or for a typo. Otherwise it returns "".
func suggestCommand(word string) string {
	switch word {
	case "status", "health", "info", "members":
		return "`consul-init doctor` says how the cluster is, and `consul-init probe` whether this agent is ready."
	case "consul", "agent", "start":
		return "To start an agent, use: consul-init run -- consul agent ARGS."
	case "validate", "test":
		return "`consul-init check` judges an agent's settings, and `consul-init lint` deployment files."
	case "stop":
		return "`consul-init leave` makes the agent leave gracefully."
	}

	const mostTypos = 2
	nearest := ""
	fewest := min(mostTypos+1, len(word))
	for _, c := range commands() {
		typos := levenshtein.ComputeDistance(word, c.name)
		if strings.HasPrefix(c.name, word) {
			typos = min(typos, 1)
		}
		if typos < fewest {
			nearest = c.name
			fewest = typos
		}
	}
	if nearest == "" {
		return ""
	}
	return "Did you mean " + strconv.Quote(nearest) + "?"
}

// usageError turns the parser's error into one that names the fix, and shows no secret.
// name is that of the command, and is empty if the error comes before one.
func usageError(err error, name string, own []string) error {
	if refusal, is := errors.AsType[*exit.Error](err); is {
		return refusal
	}
	seeHelp := "See `" + strings.TrimSpace("consul-init help "+name) + "`."
	fixPlace := seeHelp
	c, _ := commandNamed(commands(), name)
	switch {
	case name == "":
		fixPlace = "The command comes first, and then its flags. " + seeHelp
	case name == "wait":
		fixPlace = "A command to run and its flags go after --. " + seeHelp
	case c.takesRest:
		fixPlace = "The agent's own command and flags go after --. " + seeHelp
	}

	text := withoutSecret(err.Error())
	flag, _, aboutFlag := strings.Cut(strings.TrimPrefix(text, "--"), ":")
	switch {
	case strings.HasPrefix(text, unexpectedArgument):
		// The argument may be a key, so it is not repeated.
		return exit.Errorf(exit.Usage, fixPlace, "there is an argument that %s does not take", name)
	case strings.HasPrefix(text, "unknown flag --"):
		unknown, suggestion, hasSuggestion := strings.Cut(text, ", did you mean")
		if hasSuggestion {
			return exit.Errorf(exit.Usage, "Did you mean"+suggestion+" "+seeHelp, "%s", unknown)
		}
		return exit.Errorf(exit.Usage, fixPlace, "%s", unknown)
	case strings.HasPrefix(text, "unknown flag"):
		// A flag with one dash is likely Consul's, so the suggestion of one of ours would mislead.
		unknown, _, _ := strings.Cut(text, ",")
		return exit.Errorf(exit.Usage, "Flags of consul-init have two dashes. "+fixPlace, "%s", unknown)
	case aboutFlag && cameFromVariable(flag, own):
		return exit.Errorf(exit.Usage, "Correct or unset the variable.", "%s (from %s)", text, variableOf(flag))
	}
	return exit.Errorf(exit.Usage, seeHelp, "%s", text)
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
