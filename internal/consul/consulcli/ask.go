package consulcli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/secret"
)

const (
	runTimeout = 10 * time.Second
	maxOutput  = 1 << 20
)

// MayHavePrivileges is true if the binary has file capabilities, or cannot be found.
func MayHavePrivileges(command Command) bool {
	path, err := findBinary(command)
	return err != nil || process.HasFileCapabilities(path)
}

// findBinary returns the path of the program before `agent`, but only if it is named
// like Consul. A wrapper or any other program might do anything with other arguments.
func findBinary(command Command) (string, error) {
	program := command.Head[len(command.Head)-2]
	if !isNamedConsul(program) {
		return "", fmt.Errorf("%q is not named consul, so it is not run", secret.Show(program))
	}
	path, err := process.Find(program)
	if err != nil {
		return "", fmt.Errorf("there is no %s here that can be run", secret.ShowPath(program))
	}
	// Unlike an exec of the agent, os/exec would look a bare name up again.
	return filepath.Abs(path)
}

// isNamedConsul is true for consul and consul-1.14.11, and false for consul-wrapper.
func isNamedConsul(program string) bool {
	name := strings.TrimSuffix(filepath.Base(program), ".exe")
	suffix, ok := strings.CutPrefix(name, "consul")
	if !ok {
		return false
	}
	version := strings.TrimLeft(suffix, "-_.v")
	if version == "" {
		return true
	}
	return '0' <= version[0] && version[0] <= '9'
}

// runBinary runs Consul with no standard input. It returns stdout and stderr together, up to maxOutput.
func runBinary(ctx context.Context, path string, args []string, pipes []*os.File) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, runTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.ExtraFiles = pipes
	output, err := process.Output(cmd, maxOutput, true)
	if ctx.Err() != nil {
		return output, errors.New("it gave no answer in " + runTimeout.String())
	}
	return output, err
}
