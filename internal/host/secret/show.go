package secret

import "strings"

// Show is for a value that should be a name, an address or a number. It returns
// the value if it looks like one, and otherwise Redacted.
func Show(value string) string {
	switch {
	case strings.ContainsAny(value, "=@?"): // credentials in a URL, or settings for a cloud
		return Redacted
	case strings.HasPrefix(strings.ToLower(value), "provider:"): // settings for a cloud, with : for =
		return Redacted
	case strings.Count(value, ":") > 1 && MentionsSecret(value): // other name:value pairs
		return Redacted
	}
	return ShowPath(value)
}

// ShowPath is for a value that should name a file or a program. It returns Redacted
// if the value looks like a file's content, a whole command line or a secret.
func ShowPath(value string) string {
	endsLikeBase64 := strings.HasSuffix(strings.TrimRight(value, "\"' \r\n"), "=")
	if looksLikeDocument(value) || looksLikeCommandLine(value) || endsLikeBase64 || Scrub(value) != value {
		return Redacted
	}
	return value
}

// looksLikeDocument is true for several lines, and for JSON or HCL on one line.
func looksLikeDocument(value string) bool {
	switch {
	case strings.Contains(strings.TrimSpace(value), "\n"):
		return true
	case strings.HasPrefix(value, "{{"): // an address template has braces and quotes too
		return false
	}
	return strings.Contains(value, "{") && strings.ContainsAny(value, `"'`)
}

// looksLikeCommandLine is true for several words with a flag, a setting or the name of a secret among them.
func looksLikeCommandLine(value string) bool {
	switch {
	case !strings.Contains(value, " "):
		return false
	case strings.Contains(value, "="), strings.Contains(value, " -"):
		return true
	case strings.HasPrefix(value, "/"): // a path such as "/etc/my keys.hcl"
		return false
	}
	return MentionsSecret(value)
}

// MentionsSecret reports whether text has a word after which a secret may follow.
func MentionsSecret(text string) bool {
	text = strings.ToLower(text)
	for _, word := range []string{"encrypt", "token", "secret", "password", "key"} {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}
