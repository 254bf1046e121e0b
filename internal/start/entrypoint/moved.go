package entrypoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/consul/official"
	"github.com/consul-init/consul-init/internal/host/exit"
)

const ubiIgnoresIt = "Consul's UBI image ignores that variable, and this image does not"

// checkMovedDirectories is for the first start after a switch from Consul's UBI image.
// That image ignores CONSUL_DATA_DIR and CONSUL_CONFIG_DIR, and always uses imageData
// and imageConfig. This one heeds them, which could part the agent from its state or
// its settings. args are the container's own.
func checkMovedDirectories(args []string, launch official.Launch, imageData, imageConfig string, log hclog.Logger) error {
	if len(args) == 0 || args[0] != "agent" {
		return nil
	}
	if leftBehind(imageConfig, launch.ConfigDir, isConfig) {
		log.Warn("CONSUL_CONFIG_DIR names a directory without config files. "+ubiIgnoresIt+
			". Unset it to load those of "+imageConfig, "path", launch.ConfigDir)
	}

	flags, _ := agentconfig.ParseFlags(args[1:])
	usesDataDirVariable := flags.Last("data-dir") == "" && !flags.AskForDev() && !flags.AskForHelp()
	if !usesDataDirVariable || !leftBehind(imageData, launch.DataDir, isState) {
		return nil
	}

	// A server that starts empty may found a second cluster; a client only registers anew.
	if _, err := os.Stat(filepath.Join(imageData, "raft")); err == nil {
		return exit.Errorf(exit.CheckFailed,
			ubiIgnoresIt+". Unset it to keep the state, or pass -data-dir="+launch.DataDir+" to start without.",
			"CONSUL_DATA_DIR would start this agent empty in %s, while %s holds a server's raft state",
			launch.DataDir, imageData)
	}
	log.Warn("CONSUL_DATA_DIR starts this agent empty. "+ubiIgnoresIt+
		". Unset it to go on with the state in "+imageData, "path", launch.DataDir)
	return nil
}

// leftBehind reports whether oldDir has a file that matters, and newDir is known to have none.
func leftBehind(oldDir, newDir string, matters func(fs.DirEntry) bool) bool {
	oldEntries, _ := os.ReadDir(oldDir)
	newEntries, err := os.ReadDir(newDir)
	if err != nil && !os.IsNotExist(err) {
		return false
	}
	return slices.ContainsFunc(oldEntries, matters) && !slices.ContainsFunc(newEntries, matters)
}

func isState(entry fs.DirEntry) bool {
	return slices.Contains([]string{"node-id", "raft", "serf"}, entry.Name())
}

func isConfig(entry fs.DirEntry) bool {
	return slices.Contains([]string{".hcl", ".json"}, filepath.Ext(entry.Name()))
}
