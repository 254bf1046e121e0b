// Command consul-init makes a Consul agent start right the first time.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/process"
)

// invocation is what every command works with.
type invocation struct {
	ctx context.Context
	log hclog.Logger
	// rest is what follows `--`, or all the arguments of the entrypoint.
	rest []string
}

func main() {
	own, rest := splitArgs(os.Args)
	var c cli
	chosen, err := c.parse(own, rest)
	call := &invocation{ctx: context.Background(), log: c.logger(), rest: rest}
	// A probe runs every few seconds beside the agent. It spares the threads that
	// watch for signals, and leaves the container's last words to the agent.
	isProbe := chosen.name == "probe" || len(own) > 0 && own[0] == "probe"
	if !isProbe {
		call.ctx = process.WatchSignals(call.ctx)
	}
	if err == nil {
		err = chosen.runner.Run(call)
	}
	if err == nil {
		return
	}
	code := 1
	if failure, ok := errors.AsType[*exit.Error](err); ok {
		code = failure.Code
	}
	line := strings.NewReplacer("\n", " ", "\r", " ").Replace(err.Error())
	call.log.Error(line)
	if !isProbe {
		writeTerminationMessage(line)
	}
	os.Exit(code)
}

// splitArgs separates consul-init's own arguments from those that it passes on.
func splitArgs(argv []string) (own, rest []string) {
	args := argv[1:]
	switch dashes := slices.Index(args, "--"); {
	case filepath.Base(argv[0]) == "docker-entrypoint.sh":
		return []string{"entrypoint"}, args
	case len(args) > 0 && args[0] == "entrypoint":
		if dashes == 1 {
			return args[:1], args[2:]
		}
		return args[:1], args[1:]
	case dashes >= 0:
		return args[:dashes], args[dashes+1:]
	}
	return args, nil
}

// writeTerminationMessage puts the cause where `kubectl describe pod` shows it.
func writeTerminationMessage(line string) {
	if f, err := os.OpenFile("/dev/termination-log", os.O_WRONLY|os.O_TRUNC, 0); err == nil {
		fmt.Fprintln(f, line)
		f.Close()
	}
}
