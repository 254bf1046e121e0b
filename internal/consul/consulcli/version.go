package consulcli

import (
	"context"
	"fmt"
	"strings"
)

// Version is a release of Consul. The zero value is an unknown one, taken for recent.
type Version struct{ Major, Minor int }

// ParseVersion reads the start of a text such as 1.14.11.
func ParseVersion(text string) Version {
	var v Version
	if _, err := fmt.Sscanf(text, "%d.%d", &v.Major, &v.Minor); err != nil {
		return Version{}
	}
	return v
}

// Known reports whether v is not the zero value.
func (v Version) Known() bool { return v != Version{} }

// Before reports whether v is known to be older than a release.
func (v Version) Before(major, minor int) bool {
	switch {
	case !v.Known():
		return false
	case v.Major != major:
		return v.Major < major
	}
	return v.Minor < minor
}

// AskVersion returns the zero value if the binary does not tell.
func AskVersion(ctx context.Context, command Command) Version {
	path, err := findBinary(command)
	if err != nil {
		return Version{}
	}
	output, _ := runBinary(ctx, path, []string{"version"}, nil)
	return ParseVersion(strings.TrimPrefix(output, "Consul v"))
}
