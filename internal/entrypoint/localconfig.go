package entrypoint

import (
	"context"

	"github.com/consul-init/consul-init/internal/agentconfig"
	"github.com/consul-init/consul-init/internal/exit"
	"github.com/consul-init/consul-init/internal/safefile"
)

const localConfigVariable = "CONSUL_LOCAL_CONFIG"

// validateLocalConfig runs before the write, so that a bad value never replaces
// a good local.json.
func validateLocalConfig(text string, agentArgs []string) error {
	flags, _ := agentconfig.ParseFlags(agentArgs)
	if problems := agentconfig.Validate(localConfigVariable, flags.Last("config-format"), []byte(text)); len(problems) > 0 {
		return exit.Errorf(exit.CheckFailed, problems[0].Fix, "%s is invalid: %s", localConfigVariable, problems[0].Cause)
	}
	return nil
}

func writeLocalConfig(ctx context.Context, launch Launch) error {
	if launch.LocalConfig == "" {
		return nil
	}
	if launch.IsAgent {
		if err := validateLocalConfig(launch.LocalConfig, launch.Command[2:]); err != nil {
			return err
		}
	}
	path := launch.LocalConfigPath()
	if err := safefile.For(launch.ConfigDir).WriteLocked(ctx, path, []byte(launch.LocalConfig)); err != nil {
		return exit.Errorf(exit.CannotWrite, "Mount a writable volume there, or set CONSUL_CONFIG_DIR to one.",
			"cannot write %s to %s: %v", localConfigVariable, path, err)
	}
	return nil
}
