// Command consul-init makes a Consul agent start right the first time.
//
// Older Consul takes a CA whose serial number is negative.
//
//go:debug x509negativeserial=1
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

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/host/systemd"
)

// invocation is what every command works with.
type invocation struct {
	ctx context.Context
	log hclog.Logger
	// logFlags make a child process log as this one does.
	logFlags []string
	// rest is what follows `--`, or all the arguments of the entrypoint.
	rest []string
}

func main() {
	own, rest := splitArgs(os.Args)
	var c cli
	chosen, err := c.parse(own, rest)
	// A command line that is refused still shows which command was meant.
	name := chosen.name
	if name == "" && len(own) > 0 {
		name = own[0]
	}
	call := &invocation{ctx: contextFor(name), log: c.logger(), logFlags: c.logFlags(), rest: rest}
	if err == nil {
		err = chosen.runner.Run(call)
	}
	if err != nil {
		fail(name, call.log, err)
	}
}

// precedesAgent is true of the commands that an agent's start goes through.
func precedesAgent(name string) bool {
	return name == "run" || name == "prepare" || name == entrypointName
}

// contextFor returns a context that ends on a signal.
func contextFor(name string) context.Context {
	// A probe runs every few seconds beside the agent, so it spares the threads that watch for signals.
	if name == "probe" {
		return context.Background()
	}
	return process.WatchSignals(context.Background(), precedesAgent(name) || name == followUpName)
}

// fail makes the cause and the fix the last line, and exits with the failure's code.
func fail(name string, log hclog.Logger, err error) {
	line := oneLine(err)
	if _, isReported := errors.AsType[reportedError](err); !isReported {
		systemd.MarkNextLineAsError()
		log.Error(line)
	}
	if endsContainer(name) {
		writeTerminationMessage(line)
	}
	if failure, ok := errors.AsType[*exit.Error](err); ok {
		os.Exit(failure.Code)
	}
	os.Exit(1)
}

// oneLine returns an error's text, with no secret and no line break.
func oneLine(err error) string {
	return strings.NewReplacer("\n", " ", "\r", " ").Replace(secret.Scrub(err.Error()))
}

// endsContainer reports whether the command's failure is the container's last word.
func endsContainer(name string) bool {
	if name == "probe" || name == followUpName {
		return false
	}
	return precedesAgent(name) || isContainersOwn()
}

// splitArgs separates consul-init's own arguments from those that it passes on.
func splitArgs(argv []string) (own, rest []string) {
	args := argv[1:]
	switch dashes := slices.Index(args, "--"); {
	case filepath.Base(argv[0]) == "docker-entrypoint.sh":
		return []string{entrypointName}, args
	case len(args) > 0 && args[0] == entrypointName:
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

// isContainersOwn tells the container's command from one that `kubectl exec` or
// a hook runs beside it, whose failure is not the agent's last word. Only the
// former writes to the container's log.
func isContainersOwn() bool {
	if os.Getpid() == 1 {
		return true
	}
	ours, err := os.Stderr.Stat()
	containers, logErr := os.Stat("/proc/1/fd/2")
	return err == nil && logErr == nil && os.SameFile(ours, containers)
}
