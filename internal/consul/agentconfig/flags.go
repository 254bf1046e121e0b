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
	// valueIndex is the index of the argument that holds Value, or noArgument.
	valueIndex int
}

// noArgument is the valueIndex of a flag whose value is not written out.
const noArgument = -1

// Flags are a command line's flags, in order.
type Flags []Flag

// ParseFlags reads the arguments after `consul agent` as Go's flag package does,
// but carries on after a problem, so that one pass reports them all.
func ParseFlags(args []string) (Flags, []Problem) {
	var flags Flags
	var problems []Problem
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" && i == len(args)-1 {
			break
		}

		name, _, _ := splitFlag(arg)
		if name == "" {
			if machine.HasPlaceholder(arg) {
				flags = append(flags, Flag{Value: arg, valueIndex: noArgument})
			} else {
				problems = append(problems, notAFlag(arg, i, flags))
			}
			continue
		}

		flag, problem := readFlag(args, i)
		if problem != nil {
			problems = append(problems, *problem)
			continue
		}
		if flag.valueIndex > i {
			i++ // the next argument was the value
		}

		if inner := flagInside(flag); inner != "" {
			problems = append(problems, severalInOneArgument(name, inner))
			continue
		}
		flags = append(flags, flag)
	}
	return flags, problems
}

// readFlag returns the flag at args[i] with its value, which may be the next argument.
func readFlag(args []string, i int) (Flag, *Problem) {
	name, value, inline := splitFlag(args[i])
	hasNext := i+1 < len(args)
	switch {
	case inline:
		return Flag{Name: name, Value: value, valueIndex: i}, nil
	case isBoolFlag(name):
		return Flag{Name: name, Value: "true", valueIndex: noArgument}, nil
	case !isKnownFlag(name):
		// This may be a flag of a newer Consul. A plain word after it can only be its value.
		if !hasNext || !looksLikeValue(args[i+1]) {
			return Flag{Name: name, valueIndex: noArgument}, nil
		}
	case !hasNext:
		return Flag{}, &Problem{Cause: "-" + name + " has no value", Fix: emptyVariableFix, Source: "-" + name}
	case swallows(name, args[i+1]):
		return Flag{}, swallowed(name, args[i+1])
	}
	return Flag{Name: name, Value: args[i+1], valueIndex: i + 1}, nil
}

// flagInside returns the name of a flag that is a later word of f's value, or nothing.
// Free text may hold such a word by right, so there only -encrypt counts, which a secret follows.
func flagInside(f Flag) string {
	isFreeText := f.Name == "hcl" || f.Name == "node-meta" || !isKnownFlag(f.Name)
	// With the = in front, the first word of a value that starts with a space is a later word too.
	laterWords := strings.Fields("=" + f.Value)[1:]
	for _, word := range laterWords {
		name, _, _ := splitFlag(word)
		if isFreeText && name != "encrypt" {
			continue
		}
		if isKnownFlag(name) {
			return name
		}
	}
	return ""
}

func severalInOneArgument(outer, inner string) Problem {
	return Problem{
		Cause: fmt.Sprintf("the value of -%s holds -%s: several flags are in one argument", outer, inner),
		Fix: "Make each flag an argument of its own: " +
			"an item of the list in YAML, and no quotes around them all in a shell.",
		Source: "-" + outer,
	}
}

const emptyVariableFix = "A variable or $(lookup) after it was probably empty. Give it a value, or drop the flag."

// splitFlag cuts -name=value, which may have two dashes. inline says that the = is there.
// The name is empty for an argument that is no flag.
func splitFlag(arg string) (name, value string, inline bool) {
	rest, dashed := strings.CutPrefix(arg, "-")
	name, value, inline = strings.Cut(strings.TrimPrefix(rest, "-"), "=")
	if !dashed || strings.HasPrefix(name, "-") || strings.ContainsAny(name, " \t\r\n") {
		return "", "", false
	}
	return name, value, inline
}

func isKnownFlag(name string) bool { return isBoolFlag(name) || slices.Contains(valueFlags, name) }

func isBoolFlag(name string) bool { return slices.Contains(boolFlags, name) }

// looksLikeValue is true for a word without a leading dash, and for a number such as -1.
func looksLikeValue(arg string) bool {
	_, err := strconv.Atoi(arg)
	return err == nil || !strings.HasPrefix(arg, "-")
}

// swallows reports whether the flag called name would take the next flag for its value.
func swallows(name, next string) bool {
	nextName, _, _ := splitFlag(next)
	if strings.Contains(name, "join") {
		// No host name starts with a dash, so here even an unknown flag cannot be meant as the value.
		return nextName != ""
	}
	return isKnownFlag(nextName)
}

func swallowed(name, next string) *Problem {
	lost := "the next flag"
	if nextName, _, _ := splitFlag(next); isKnownFlag(nextName) {
		lost = "-" + nextName
	}
	return &Problem{
		Cause:  fmt.Sprintf("-%s has no value and swallows %s, so the agent would start without that flag", name, lost),
		Fix:    emptyVariableFix,
		Source: "-" + name,
	}
}

// notAFlag names the argument by its position, since its text may be a secret.
func notAFlag(arg string, index int, before Flags) Problem {
	return Problem{
		Cause:  fmt.Sprintf("argument %d after `agent` is not a flag, and Consul takes only flags", index+1),
		Fix:    notAFlagFix(arg, before),
		Source: "the command line",
	}
}

func notAFlagFix(arg string, before Flags) string {
	previous := ""
	if len(before) > 0 {
		previous = before[len(before)-1].Name
	}
	_, err := strconv.ParseBool(arg)
	isBool := err == nil

	switch {
	case strings.HasPrefix(arg, "-") && strings.ContainsAny(arg, " \t"):
		return "It holds a flag and a space. Write -flag=value, or make them two arguments."
	case strings.HasPrefix(arg, "–") || strings.HasPrefix(arg, "—"):
		return "It starts with a typographic dash. Type a plain - instead."
	case strings.TrimSpace(arg) == "":
		return "It is empty, as a quoted variable that is unset would be. Remove it."
	case isBool && isBoolFlag(previous):
		return fmt.Sprintf("Write -%s=%s: a true or false flag needs the =.", previous, arg)
	}
	return "Remove it, or quote the value that it belongs to. A flag that takes several values must be repeated."
}

// Last returns the value of the last flag called name.
func (flags Flags) Last(name string) string {
	for _, flag := range slices.Backward(flags) {
		if flag.Name == name {
			return flag.Value
		}
	}
	return ""
}

// AskForDev reports whether the flags ask for a -dev agent.
func (flags Flags) AskForDev() bool {
	dev, _ := strconv.ParseBool(flags.Last("dev"))
	return dev
}

// AskForHelp reports whether Consul will only print its help.
func (flags Flags) AskForHelp() bool { return flags.Last("h") != "" || flags.Last("help") != "" }
