package agentconfig

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/keyring"
)

// Redacted stands in for a secret.
const Redacted = "<redacted>"

// RedactArgs returns the arguments after `consul agent` with all that may be a
// secret replaced. What it cannot place, it hides.
func RedactArgs(args []string) []string {
	shown := make([]string, len(args))
	for i, arg := range args {
		shown[i] = Redacted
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
			shown[flag.at] = strings.TrimSuffix(args[flag.at], flag.Value) + Redacted
		}
	}
	return shown
}

// isFlagName is false for a key that has run into the flag before it.
func isFlagName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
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
		return looksLikeKey(flag.Value)
	case flag.Name == "node-meta":
		return mayHoldSecret(flag.Value) || namesSecret(flag.Value)
	}
	return mayHoldSecret(flag.Value)
}

// Show returns a user's value as a message may quote it.
func Show(value string) string {
	if mayHoldSecret(value) {
		return Redacted
	}
	return value
}

// mayHoldSecret catches provider= entries, credentials in URLs, and keys or
// whole flags that ended up in the wrong place.
func mayHoldSecret(value string) bool {
	return strings.ContainsAny(value, "=@?") || looksLikeKey(value)
}

// Scrub hides a key that follows its flag anywhere in text, as it does when a
// whole command line was given as one argument.
func Scrub(text string) string {
	const flag = "-encrypt"
	parts := strings.Split(text, flag)
	for i, part := range parts[1:] {
		value := strings.TrimLeft(part, "= \\\"'")
		rest := strings.TrimLeft(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=")
		if shortestKey := 22; len(value)-len(rest) >= shortestKey {
			parts[i+1] = strings.TrimSuffix(part, value) + Redacted + rest
		}
	}
	return strings.Join(parts, flag)
}

// ShowPath is Show for a file name, which is hidden only if it looks like a key.
func ShowPath(path string) string {
	if looksLikeKey(path) {
		return Redacted
	}
	return Scrub(path)
}

func looksLikeKey(text string) bool {
	_, notKey := keyring.Parse(text)
	return strings.HasSuffix(strings.TrimRight(text, "\"' \r\n"), "=") || notKey == nil && strings.ToLower(text) != text
}

// isPlainHCL is true for a fragment with no string in it, such as `ports { grpc = 8502 }`.
func isPlainHCL(fragment string) bool {
	return !strings.ContainsAny(fragment, `"'<`) && !namesSecret(fragment)
}

func namesSecret(text string) bool {
	return slices.ContainsFunc([]string{"encrypt", "token", "secret", "password", "key"}, func(word string) bool {
		return strings.Contains(strings.ToLower(text), word)
	})
}
