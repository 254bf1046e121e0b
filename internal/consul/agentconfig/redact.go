package agentconfig

import (
	"strings"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// RedactArgs returns the arguments after `consul agent` with all that may be a
// secret replaced. An argument that is neither a flag nor a flag's value is hidden whole.
func RedactArgs(args []string) []string {
	// First hide everything but the bare names of flags.
	shown := make([]string, len(args))
	for i, arg := range args {
		name, _, inline := splitFlag(arg)
		isBareFlag := isFlagName(name) && !inline
		if isBareFlag || arg == "--" {
			shown[i] = arg
		} else {
			shown[i] = secret.Redacted
		}
	}

	// Then show the values that are safe.
	flags, _ := ParseFlags(args)
	for _, flag := range flags {
		i := flag.valueIndex
		if i == noArgument || !isFlagName(flag.Name) {
			continue
		}
		if mayBeSecret(flag) {
			shown[i] = strings.TrimSuffix(args[i], flag.Value) + secret.Redacted
		} else {
			shown[i] = args[i]
		}
	}
	return shown
}

// isFlagName reports whether name is safe to show. In -encryptKEY, with the = forgotten, it holds the gossip key.
func isFlagName(name string) bool {
	onlyFlagLetters := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
	return name != "" && onlyFlagLetters && secret.Scrub(name) == name
}

func mayBeSecret(flag Flag) bool {
	switch {
	case flag.Value == "":
		return false
	case flag.Name == "encrypt" || !isKnownFlag(flag.Name):
		return true
	case flag.Name == "hcl":
		return !isPlainHCL(flag.Value)
	case strings.HasSuffix(flag.Name, "-dir") || strings.HasSuffix(flag.Name, "-file"):
		return secret.ShowPath(flag.Value) != flag.Value
	case flag.Name == "node-meta":
		return mayHoldSecret(flag.Value) || secret.MentionsSecret(flag.Value)
	case flag.Name == "node-id":
		return uuid.Validate(flag.Value) != nil && mayHoldSecret(flag.Value)
	}
	return mayHoldSecret(flag.Value)
}

func mayHoldSecret(value string) bool { return secret.Show(value) != value }

// isPlainHCL is true for a fragment with no string in it, such as `ports { grpc = 8502 }`.
func isPlainHCL(fragment string) bool {
	return !strings.ContainsAny(fragment, `"'<`) && !secret.MentionsSecret(fragment) && secret.Scrub(fragment) == fragment
}
