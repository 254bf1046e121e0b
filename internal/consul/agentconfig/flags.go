package agentconfig

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/consul-init/consul-init/internal/host/machine"
)

// The flags of `consul agent`. Knowing which take a value is what shows that
// one has swallowed the next.
var (
	boolFlags = strings.Fields(`auto-reload-config bootstrap dev disable-host-node-id disable-keyring-file
		enable-local-script-checks enable-script-checks h help log-json non-voting-server read-replica rejoin
		server syslog ui`)
	valueFlags = strings.Fields(`advertise advertise-wan allow-write-http-from alt-domain bind bootstrap-expect
		check_output_max_size client config-dir config-file config-format data-dir datacenter default-query-time
		dns-port domain encrypt grpc-port grpc-tls-port hcl http-port https-port join join-wan log-file log-level
		log-rotate-bytes log-rotate-duration log-rotate-max-files max-query-time node node-id node-meta pid-file
		primary-gateway protocol raft-protocol recursor retry-interval retry-interval-wan retry-join retry-join-wan
		retry-max retry-max-wan segment serf-lan-allowed-cidrs serf-lan-bind serf-lan-port serf-wan-allowed-cidrs
		serf-wan-bind serf-wan-port server-port ui-content-path ui-dir`)
)

// Flag is one flag of a command line, with its value.
type Flag struct {
	// Name is empty for an argument that is unknown as a whole.
	Name, Value string
	// at is the index of the argument that holds Value, or -1.
	at int
}

// Flags are a command line's flags, in order.
type Flags []Flag

// ParseFlags reads the arguments after `consul agent` as Go's flag package does,
// but carries on after a problem, so that one pass reports them all.
func ParseFlags(args []string) (Flags, []Problem) {
	var flags Flags
	var problems []Problem
	for i := 0; i < len(args); i++ {
		if args[i] == "--" && i == len(args)-1 {
			break
		}
		name, value, inline := splitFlag(args[i])
		if name == "" && machine.HasPlaceholder(args[i]) {
			flags = append(flags, Flag{Value: args[i], at: -1})
			continue
		}
		if name == "" {
			problems = append(problems, strayArgument(args[i], i, flags))
			continue
		}
		flag := Flag{Name: name, Value: value, at: i}
		hasNext := i+1 < len(args)
		switch {
		case inline:
		case slices.Contains(boolFlags, name):
			flag.Value, flag.at = "true", -1
		case !slices.Contains(valueFlags, name):
			// A flag of a newer Consul: a word after it can only be its value.
			if flag.at = -1; hasNext && (!strings.HasPrefix(args[i+1], "-") || isNumber(args[i+1])) {
				i++
				flag.Value, flag.at = args[i], i
			}
		case !hasNext:
			problems = append(problems, Problem{"-" + name + " has no value", emptyVariable, "-" + name})
			continue
		case swallows(name, args[i+1]):
			problems = append(problems, swallowed(name, args[i+1]))
			continue
		default:
			i++
			flag.Value, flag.at = args[i], i
		}
		if inner := flagInside(flag); inner != "" {
			problems = append(problems, Problem{
				Cause:  fmt.Sprintf("the value of -%s holds -%s: several flags are in one argument", name, inner),
				Fix:    "Make each flag an argument of its own: an item of the list in YAML, and no quotes around them all in a shell.",
				Source: "-" + name,
			})
			continue
		}
		flags = append(flags, flag)
	}
	return flags, problems
}

// flagInside returns a flag that is a later word of f's value. Free text may
// hold such a word, so there only the key's flag counts.
func flagInside(f Flag) string {
	isFreeText := f.Name == "hcl" || f.Name == "node-meta" || !isKnownFlag(f.Name)
	for _, word := range strings.Fields("=" + f.Value)[1:] {
		if name, _, _ := splitFlag(word); isKnownFlag(name) && (!isFreeText || name == "encrypt") {
			return name
		}
	}
	return ""
}

const emptyVariable = "A variable or $(lookup) after it was probably empty. Give it a value, or drop the flag."

// splitFlag returns an empty name for an argument that is no flag.
func splitFlag(arg string) (name, value string, inline bool) {
	rest, dashed := strings.CutPrefix(arg, "-")
	name, value, inline = strings.Cut(strings.TrimPrefix(rest, "-"), "=")
	if !dashed || strings.HasPrefix(name, "-") || strings.ContainsAny(name, " \t\r\n") {
		return "", "", false
	}
	return name, value, inline
}

func isKnownFlag(name string) bool {
	return slices.Contains(boolFlags, name) || slices.Contains(valueFlags, name)
}

func isNumber(arg string) bool {
	_, err := strconv.Atoi(arg)
	return err == nil
}

// swallows reports whether next is a flag, and not a value that starts with a
// dash. No host name does, so after a join flag any flag counts.
func swallows(name, next string) bool {
	nextName, _, _ := splitFlag(next)
	return isKnownFlag(nextName) || nextName != "" && strings.Contains(name, "join")
}

func swallowed(name, next string) Problem {
	lost, _, _ := splitFlag(next)
	if !isKnownFlag(lost) {
		lost = "the next flag"
	} else {
		lost = "-" + lost
	}
	return Problem{
		Cause:  fmt.Sprintf("-%s has no value and swallows %s, so the agent would start without that flag", name, lost),
		Fix:    emptyVariable,
		Source: "-" + name,
	}
}

func strayArgument(arg string, index int, before Flags) Problem {
	p := Problem{
		Cause:  fmt.Sprintf("argument %d after `agent` is not a flag, and Consul takes only flags", index+1),
		Fix:    "Remove it, or quote the value that it belongs to. A flag that takes several values must be repeated.",
		Source: "the command line",
	}
	_, notBool := strconv.ParseBool(arg)
	switch {
	case strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, " \t"):
		p.Fix = "It holds a flag and a space. Write -flag=value, or make them two arguments."
	case strings.HasPrefix(arg, "–") || strings.HasPrefix(arg, "—"):
		p.Fix = "It starts with a typographic dash. Type a plain - instead."
	case strings.TrimSpace(arg) == "":
		p.Fix = "It is empty, as a quoted variable that is unset would be. Remove it."
	case notBool == nil && len(before) > 0 && slices.Contains(boolFlags, before[len(before)-1].Name):
		p.Fix = fmt.Sprintf("Write -%s=%s: a true or false flag needs the =.", before[len(before)-1].Name, arg)
	}
	return p
}

// Last returns the value of the last flag called name.
func (flags Flags) Last(name string) (value string) {
	for _, flag := range flags {
		if flag.Name == name {
			value = flag.Value
		}
	}
	return value
}

// AskForDev reports whether the flags ask for a -dev agent.
func (flags Flags) AskForDev() bool {
	dev, _ := strconv.ParseBool(flags.Last("dev"))
	return dev
}

// AskForHelp reports whether Consul will only print its help.
func (flags Flags) AskForHelp() bool { return flags.Last("h")+flags.Last("help") != "" }
