package systemd

import (
	"regexp"
	"strings"
)

// The parts of an assignment. A backslash escapes any character, even a line end.
const (
	namePattern     = `[A-Za-z_]\w*`
	quotedPattern   = `'[^']*'|"(?:[^"\\]|\\(?s:.))*"`
	unquotedPattern = `(?:[^\\\n]|\\(?s:.))*`
)

var (
	// fileAssignment has three groups: the name, any number of quoted parts, and
	// the rest of the line, in which quotes are ordinary characters.
	fileAssignment = regexp.MustCompile(`(?m)^[ \t]*(` + namePattern + `)[ \t]*=[ \t]*` +
		`((?:(?:` + quotedPattern + `)[ \t]*)*)` +
		`(` + unquotedPattern + `)`)
	quotedPart = regexp.MustCompile(quotedPattern)

	// In both escapes, group 1 is the character that stays. An escaped line end leaves nothing.
	unquotedEscape     = regexp.MustCompile(`\\(?:\n|(.))`)
	doubleQuotedEscape = regexp.MustCompile("\\\\(?:\n|([\"\\\\`$]))")
)

// parseEnvironmentFile reads an EnvironmentFile. It is no script: nothing is
// expanded, a # after a value is part of it, and a line with `export` sets nothing.
func parseEnvironmentFile(text string) map[string]string {
	variables := map[string]string{}
	for _, match := range fileAssignment.FindAllStringSubmatch(text, -1) {
		name := match[1]
		quoted := match[2]
		rest := strings.TrimRight(match[3], " \t")
		variables[name] = unquoteParts(quoted) + unquotedEscape.ReplaceAllString(rest, "$1")
	}
	return variables
}

// unquoteParts joins the contents of quoted parts. Only double quotes have escapes.
func unquoteParts(quoted string) string {
	var value strings.Builder
	for _, part := range quotedPart.FindAllString(quoted, -1) {
		content := part[1 : len(part)-1]
		if part[0] == '"' {
			content = doubleQuotedEscape.ReplaceAllString(content, "$1")
		}
		value.WriteString(content)
	}
	return value.String()
}
