package main

import (
	"os"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/consul-init/consul-init/internal/rules/agent"
)

// variableOf returns the environment variable that stands for a flag.
func variableOf(flag string) string {
	return agent.VariablePrefix + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// hasVariable reports whether a command reads a flag's variable.
func hasVariable(command *kong.Node, flag *kong.Flag) bool {
	// A pod's containers may share their variables, and this one is the gate's, which counts in milliseconds.
	isWatchInterval := flag.Name == "interval" && command != nil && command.Name == "watch"
	return !isWatchInterval && flag.Name != "help"
}

// fromEnvironment is asked only about the chosen command's flags.
func fromEnvironment(_ *kong.Context, path *kong.Path, flag *kong.Flag) (any, error) {
	if !hasVariable(path.Command, flag) {
		return nil, nil
	}
	return resolved(os.Getenv(variableOf(flag.Name))), nil
}

// resolved is a variable's value as kong takes it. An empty one counts as unset, since a template may leave it so.
func resolved(value string) any {
	value = strings.TrimSpace(value)
	if value == "" {
		return nil
	}
	return value
}
