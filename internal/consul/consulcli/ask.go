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

const patience = 10 * time.Second

// MayHavePrivileges is true if the binary has file capabilities, or cannot be found.
func MayHavePrivileges(command Command) bool {
	path, err := find(command)
	return err != nil || process.HasFileCapabilities(path)
}

// find takes the word before `agent`, and only if it is named like Consul. A
// wrapper or any other program might do anything with other arguments.
func find(command Command) (string, error) {
	word := command.Head[len(command.Head)-2]
	version, named := strings.CutPrefix(strings.TrimSuffix(filepath.Base(word), ".exe"), "consul")
	if version = strings.TrimLeft(version, "-_.v"); !named || version != "" && (version[0] < '0' || version[0] > '9') {
		return "", fmt.Errorf("%q is not named consul, so it is not run", secret.Show(word))
	}
	path, err := process.Find(word)
	if err != nil {
		return "", fmt.Errorf("there is no %s here that can be run", secret.ShowPath(word))
	}
	// Unlike an exec of the agent, os/exec would look a bare name up again.
	return filepath.Abs(path)
}

// ask runs the binary with no standard input. It returns the start of all output.
func ask(ctx context.Context, path string, args []string, pipes []*os.File) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.ExtraFiles = pipes
	output, err := process.Output(cmd, 1<<20, true)
	if ctx.Err() != nil {
		err = errors.New("it gave no answer in " + patience.String())
	}
	return output, err
}
