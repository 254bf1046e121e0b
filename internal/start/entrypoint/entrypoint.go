package entrypoint

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/official"
	"github.com/consul-init/consul-init/internal/host/process"
)

// Prepare does all that the script does before its exec. It returns the command
// to run, and whether that is an agent.
//
// The calling goroutine must be the one that execs: capabilities belong to its thread.
func Prepare(ctx context.Context, args []string, log hclog.Logger) (command []string, isAgent bool, err error) {
	launch, err := official.Rewrite(args, thisContainer(ctx, log))
	if err != nil {
		return nil, false, err
	}

	// Both checks run before either stops the start, so that the warnings of the second are always logged.
	configErr := validateLocalConfig(launch)
	movedErr := checkMovedDirectories(args, launch, official.DefaultDataDir, official.DefaultConfigDir, log)
	if err := cmp.Or(configErr, movedErr); err != nil {
		return nil, false, err
	}

	// local.json is opened before the change of user and written after it, so that a new file belongs to Consul's user.
	localConfig := openLocalConfig(launch)
	defer localConfig.Close()
	if launch.DropsRoot {
		if err := becomeConsulUser([]string{launch.DataDir, launch.ConfigDir}, log); err != nil {
			return nil, false, err
		}
	}
	err = writeLocalConfig(launch, localConfig)
	return launch.Command, launch.IsAgent, err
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
