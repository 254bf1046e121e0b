package entrypoint

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/official"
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
	if !loadsLocalConfig(flags, launch) {
		return nil
	}

	format := flags.Last("config-format")
	problems := agentconfig.Validate(official.LocalConfigVariable, format, []byte(launch.LocalConfig))
	if len(problems) == 0 {
		return nil
	}
	first := problems[0]
	return exit.Errorf(exit.CheckFailed, first.Fix, "%s is invalid: %s", official.LocalConfigVariable, first.Cause)
}

// loadsLocalConfig reports whether one of the flags names local.json or its directory.
func loadsLocalConfig(flags agentconfig.Flags, launch official.Launch) bool {
	return slices.ContainsFunc(flags, func(flag agentconfig.Flag) bool {
		switch flag.Name {
		case "config-dir":
			return filepath.Clean(flag.Value) == filepath.Clean(launch.ConfigDir)
		case "config-file":
			return filepath.Clean(flag.Value) == filepath.Clean(launch.LocalConfigPath())
		}
		return false
	})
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
	path := launch.LocalConfigPath()
	data := []byte(launch.LocalConfig)

	err := safefile.For(launch.ConfigDir).Write(path, data)
	if err != nil {
		err = writeInPlace(path, opened, data)
	}
	if err != nil {
		return exit.Errorf(exit.CannotWrite, "Mount a writable volume there, or set CONSUL_CONFIG_DIR to one.",
			"cannot write %s to %s: %v", official.LocalConfigVariable, path, err)
	}
	return nil
}

// writeInPlace writes through opened if there is one, and otherwise opens path.
func writeInPlace(path string, opened *os.File, data []byte) error {
	if opened == nil {
		return os.WriteFile(path, data, 0o600)
	}
	if err := opened.Truncate(0); err != nil {
		return err
	}
	_, err := opened.Write(data)
	return err
}
