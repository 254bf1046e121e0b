package consulcli

import (
	"context"
	"regexp"
)

// AskFlags returns the names of the flags that `consul agent -help` lists, or none if it does not tell.
func AskFlags(ctx context.Context, command Command) []string {
	path, err := findBinary(command)
	if err != nil {
		return nil
	}
	help, _ := runBinary(ctx, path, []string{"agent", "-help"}, nil)

	var names []string
	flagLine := regexp.MustCompile(`(?m)^  -([\w-]+)`)
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		names = append(names, match[1])
	}
	return names
}
