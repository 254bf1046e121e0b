package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

// Run prints a static script, so that the boot path never acts on a shell's
// completion variables.
func (c *completionCommand) Run(*invocation) error {
	k, err := new(cli).parser(commands())
	if err != nil {
		return err
	}
	var script strings.Builder
	switch c.Shell {
	case "fish":
		writeFish(&script, k.Model)
	case "zsh":
		script.WriteString("autoload -Uz compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n")
		fallthrough
	default:
		writeBash(&script, k.Model)
	}
	_, err = fmt.Print(script.String())
	return err
}

func flagsOf(command *kong.Node) (flags []*kong.Flag) {
	if command.Name == entrypointName {
		return nil // all its arguments are Consul's
	}
	for _, group := range command.AllFlags(true) {
		flags = append(flags, group...)
	}
	return flags
}

// choicesOf returns the values of a flag whose placeholder lists them. One in capitals stands for any value.
func choicesOf(flag *kong.Flag) string {
	if !strings.Contains(flag.PlaceHolder, "|") {
		return ""
	}
	isAnyValue := func(choice string) bool { return choice == strings.ToUpper(choice) }
	return strings.Join(slices.DeleteFunc(strings.Split(flag.PlaceHolder, "|"), isAnyValue), " ")
}

// argumentsOf returns the words that a command's argument can be, if there is a list of them.
func argumentsOf(command *kong.Node) []string {
	switch {
	case command.Name == "help":
		return commandNames()
	case len(command.Positional) > 0 && command.Positional[0].Enum != "":
		return command.Positional[0].EnumSlice()
	}
	return nil
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

func writeBash(script *strings.Builder, app *kong.Application) {
	var cases strings.Builder
	for _, command := range app.Children {
		names := argumentsOf(command)
		for _, flag := range flagsOf(command) {
			names = append(names, "--"+flag.Name)
			if !flag.IsBool() {
				fmt.Fprintf(&cases, "    %s,--%s) words='%s' ;;\n", command.Name, flag.Name, choicesOf(flag))
			}
		}
		fmt.Fprintf(&cases, "    %s,*) words='%s' ;;\n", command.Name, strings.Join(names, " "))
	}
	fmt.Fprintf(script, `_consul_init() {
  local words= i
  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ ${COMP_WORDS[i]} == -- ]] && return
  done
  case "${COMP_WORDS[1]},${COMP_WORDS[COMP_CWORD-1]}" in
%s  esac
  ((COMP_CWORD == 1)) && words='%s'
  COMPREPLY=($(compgen -W "$words" -- "${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _consul_init consul-init
`, &cases, strings.Join(commandNames(), " "))
}

func writeFish(script *strings.Builder, app *kong.Application) {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	for _, command := range app.Children {
		fmt.Fprintf(script, "complete -c consul-init -f -n __fish_use_subcommand -a %s -d '%s'\n", command.Name, quote(command.Help))
		if words := argumentsOf(command); words != nil {
			fmt.Fprintf(script, "complete -c consul-init -f -n '__fish_seen_subcommand_from %s' -a '%s'\n",
				command.Name, strings.Join(words, " "))
		}
		for _, flag := range flagsOf(command) {
			value := ""
			if choices := choicesOf(flag); choices != "" {
				value = " -x -a '" + choices + "'"
			} else if !flag.IsBool() {
				value = " -r"
			}
			fmt.Fprintf(script, "complete -c consul-init -n '__fish_seen_subcommand_from %s' -l %s%s -d '%s'\n",
				command.Name, flag.Name, value, quote(flag.Help))
		}
	}
}
