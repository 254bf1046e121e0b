package systemd

import (
	"regexp"
	"strings"
)

var (
	// A value is any number of quoted parts, and then the rest of the line, quotes and all.
	fileAssignment = regexp.MustCompile(`(?m)^[ \t]*([A-Za-z_]\w*)[ \t]*=[ \t]*((?:(?:'[^']*'|"(?:[^"\\]|\\(?s:.))*")[ \t]*)*)((?:[^\\\n]|\\(?s:.))*)`)
	quotedPart     = regexp.MustCompile(`'[^']*'|"(?:[^"\\]|\\(?s:.))*"`)
	anyEscape      = regexp.MustCompile(`\\(?:\n|(.))`)
	quotedEscape   = regexp.MustCompile("\\\\(?:\n|([\"\\\\`$]))")
)

// parseEnvironmentFile reads an EnvironmentFile. It is no script: nothing is
// expanded, a # after a value is part of it, and a line with `export` sets nothing.
func parseEnvironmentFile(text string) map[string]string {
	variables := map[string]string{}
	for _, found := range fileAssignment.FindAllStringSubmatch(text, -1) {
		var value strings.Builder
		for _, part := range quotedPart.FindAllString(found[2], -1) {
			if inner := part[1 : len(part)-1]; part[0] == '"' {
				value.WriteString(quotedEscape.ReplaceAllString(inner, "$1"))
			} else {
				value.WriteString(inner)
			}
		}
		variables[found[1]] = value.String() + anyEscape.ReplaceAllString(strings.TrimRight(found[3], " \t"), "$1")
	}
	return variables
}
