package secret

import (
	"slices"
	"strings"
)

// Show returns a value that was asked for as a name, an address or a number, if it looks like one.
func Show(value string) string {
	// These mark credentials in a URL, and settings for a cloud.
	hasSettings := strings.ContainsAny(value, "=@?") || strings.HasPrefix(strings.ToLower(value), "provider:")
	if hasSettings || strings.Count(value, ":") > 1 && IsNamedIn(value) {
		return Redacted
	}
	return ShowPath(value)
}

// ShowPath returns a value that was asked for as a file or a program, if it looks
// like one: not like a file's content, a whole command line or a secret.
func ShowPath(value string) string {
	// An address template and a placeholder have braces too, but start with them.
	isDocument := strings.Contains(strings.TrimSpace(value), "\n") || strings.Contains(value, "{") && strings.ContainsAny(value, `"'`) && !strings.HasPrefix(value, "{{")
	isPhrase := strings.Contains(value, " ") && (strings.Contains(value, "=") || strings.Contains(value, " -") || IsNamedIn(value) && !strings.HasPrefix(value, "/"))
	if isDocument || isPhrase || strings.HasSuffix(strings.TrimRight(value, "\"' \r\n"), "=") || Scrub(value) != value {
		return Redacted
	}
	return value
}

// IsNamedIn reports whether text has a word after which a secret may follow.
func IsNamedIn(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc([]string{"encrypt", "token", "secret", "password", "key"}, func(word string) bool { return strings.Contains(text, word) })
}
