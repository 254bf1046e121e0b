package agentconfig

import (
	"strings"

	"github.com/google/uuid"

	"github.com/consul-init/consul-init/internal/host/secret"
)

// RedactArgs returns the arguments after `consul agent` with all that may be a
// secret replaced. What it cannot place, it hides.
func RedactArgs(args []string) []string {
	shown := make([]string, len(args))
	for i, arg := range args {
		shown[i] = secret.Redacted
		if name, _, inline := splitFlag(arg); isFlagName(name) && !inline || arg == "--" {
			shown[i] = arg
		}
	}
	flags, _ := ParseFlags(args)
	for _, flag := range flags {
		if flag.at < 0 || !isFlagName(flag.Name) {
			continue
		}
		shown[flag.at] = args[flag.at]
		if mayBeSecret(flag) {
			shown[flag.at] = strings.TrimSuffix(args[flag.at], flag.Value) + secret.Redacted
		}
	}
	return shown
}

// isFlagName is false for a key that has run into the flag before it.
func isFlagName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == "" && secret.Scrub(name) == name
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
		return mayHoldSecret(flag.Value) || secret.IsNamedIn(flag.Value)
	case flag.Name == "node-id":
		return uuid.Validate(flag.Value) != nil && mayHoldSecret(flag.Value)
	}
	return mayHoldSecret(flag.Value)
}

func mayHoldSecret(value string) bool { return secret.Show(value) != value }

// isPlainHCL is true for a fragment with no string in it, such as `ports { grpc = 8502 }`.
func isPlainHCL(fragment string) bool {
	return !strings.ContainsAny(fragment, `"'<`) && !secret.IsNamedIn(fragment) && secret.Scrub(fragment) == fragment
}
