package entrypoint

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/official"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/safefile"
)

// validateLocalConfig runs before the write, so that a bad value never replaces
// a good local.json. A file that no agent is about to load may hold anything.
func validateLocalConfig(launch official.Launch) error {
	if launch.LocalConfig == "" || !launch.IsAgent {
		return nil
	}
	flags, _ := agentconfig.ParseFlags(launch.Command[2:])
	loaded := slices.ContainsFunc(flags, func(flag agentconfig.Flag) bool {
		return flag.Name == "config-dir" && filepath.Clean(flag.Value) == filepath.Clean(launch.ConfigDir) ||
			flag.Name == "config-file" && filepath.Clean(flag.Value) == filepath.Clean(launch.LocalConfigPath())
	})
	if problems := agentconfig.Validate(official.LocalConfigVariable, flags.Last("config-format"), []byte(launch.LocalConfig)); loaded && len(problems) > 0 {
		return exit.Errorf(exit.CheckFailed, problems[0].Fix, "%s is invalid: %s", official.LocalConfigVariable, problems[0].Cause)
	}
	return nil
}

// openLocalConfig returns local.json if it can be written in place, and else nil.
// The script writes it as root, so a mounted file may be root's alone. It follows
// no link, since Consul's user owns the directory and could point one anywhere.
func openLocalConfig(launch official.Launch) *os.File {
	if launch.LocalConfig == "" {
		return nil
	}
	file, _ := os.OpenFile(launch.LocalConfigPath(), os.O_WRONLY|plainFileOnly, 0)
	return file
}

// writeLocalConfig replaces local.json atomically where it can. It cannot where
// the file is a mount point, or its directory is read-only or full; then it
// writes in place, as the script always does. opened may be nil.
func writeLocalConfig(launch official.Launch, opened *os.File) error {
	if launch.LocalConfig == "" {
		return nil
	}
	path, data := launch.LocalConfigPath(), []byte(launch.LocalConfig)
	err := safefile.For(launch.ConfigDir).Write(path, data)
	switch {
	case err == nil:
	case opened != nil:
		if err = opened.Truncate(0); err == nil {
			_, err = opened.Write(data)
		}
	default:
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return exit.Errorf(exit.CannotWrite, "Mount a writable volume there, or set CONSUL_CONFIG_DIR to one.",
			"cannot write %s to %s: %v", official.LocalConfigVariable, path, err)
	}
	return nil
}
