package consulcli

import (
	"context"
	"regexp"
)

// AskFlags returns the names of the flags that `consul agent -help` lists, or none if it does not tell.
func AskFlags(ctx context.Context, command Command) (names []string) {
	path, err := find(command)
	if err != nil {
		return nil
	}
	output, _ := ask(ctx, path, []string{"agent", "-help"}, nil)
	for _, found := range regexp.MustCompile(`(?m)^  -([\w-]+)`).FindAllStringSubmatch(output, -1) {
		names = append(names, found[1])
	}
	return names
}
