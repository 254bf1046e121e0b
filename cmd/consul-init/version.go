package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// The Makefile and the Dockerfile set these. A plain `go install` does not.
var version, commit string

type versionCommand struct{}

func (*versionCommand) Run(*invocation) error {
	if build, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, build.Main.Version)
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				commit = cmp.Or(commit, setting.Value)
			}
		}
	}
	_, err := fmt.Printf("consul-init %s (commit %s)\n", cmp.Or(version, "(devel)"), cmp.Or(commit, "unknown"))
	return err
}
