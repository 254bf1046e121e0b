// Package entrypoint keeps the contract of the official Consul image's
// docker-entrypoint.sh: its variables, its handling of arguments, and its change
// of user.
package entrypoint

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/process"
)

// Prepare does all that the script does before its exec. It returns the command
// to run, and whether that is an agent.
//
// The calling goroutine must be the one that execs: capabilities belong to its thread.
func Prepare(ctx context.Context, args []string, log hclog.Logger) (command []string, isAgent bool, err error) {
	dataDir := cmp.Or(os.Getenv("CONSUL_DATA_DIR"), "/consul/data")
	configDir := cmp.Or(os.Getenv("CONSUL_CONFIG_DIR"), "/consul/config")
	bareAgent := len(args) > 0 && args[0] == "agent"
	command = args
	if bareAgent || goesToConsul(ctx, args) {
		command = slices.Concat([]string{"consul"}, args)
	}
	isAgent = len(command) > 1 && filepath.Base(command[0]) == "consul" && command[1] == "agent"

	if _, disabled := os.LookupEnv("CONSUL_DISABLE_PERM_MGMT"); command[0] == "consul" && !disabled {
		if err := becomeConsulUser([]string{dataDir, configDir}, log); err != nil {
			return nil, false, err
		}
	}
	if bareAgent {
		addresses, err := addressFlags(log)
		if err != nil {
			return nil, false, err
		}
		command = slices.Insert(command, 2, slices.Concat([]string{"-data-dir=" + dataDir, "-config-dir=" + configDir}, addresses)...)
	}
	if text := os.Getenv(localConfigVariable); text != "" {
		if isAgent {
			err = validateLocalConfig(text, command[2:])
		}
		if err == nil {
			err = writeLocalConfig(ctx, configDir, text)
		}
	}
	return command, isAgent, err
}

// goesToConsul asks consul whether the first argument is one of its
// subcommands, since each version has others.
func goesToConsul(ctx context.Context, args []string) bool {
	switch {
	case len(args) == 0 || args[0] == "version" || strings.HasPrefix(args[0], "-"):
		return true
	case args[0] == "consul" || strings.Contains(args[0], "/"):
		return false
	}
	path, err := process.Find("consul")
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	help, _ := exec.CommandContext(ctx, path, "--help", args[0]).CombinedOutput()
	return bytes.Contains(help, []byte("consul "+args[0]))
}

// ReaperCommand returns this process's own command line under dumb-init, if it
// is PID 1 and the image has dumb-init. The script gets that from its #! line,
// so a chart that execs it counts on something to reap its script checks.
func ReaperCommand() []string {
	if os.Getpid() != 1 {
		return nil
	}
	path, err := process.Find("dumb-init")
	if err != nil {
		return nil
	}
	return slices.Concat([]string{path}, os.Args)
}
