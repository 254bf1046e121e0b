package entrypoint

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/official"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/exit"
)

const ubiIgnoresIt = "Consul's UBI image ignores that variable, and this image does not"

// noticeMoves is for the first start after Consul's UBI image, which always uses
// the image's own directories. A variable that did nothing there would now part
// the agent from its state or its settings. args are the container's own.
func noticeMoves(args []string, launch official.Launch, imageData, imageConfig string, log hclog.Logger) error {
	if len(args) == 0 || args[0] != "agent" {
		return nil
	}
	if leftBehind(imageConfig, launch.ConfigDir, isConfig) {
		log.Warn("CONSUL_CONFIG_DIR names a directory without config files. "+ubiIgnoresIt+". Unset it to load those of "+imageConfig, "path", launch.ConfigDir)
	}
	flags, _ := agentconfig.ParseFlags(args[1:])
	if flags.Last("data-dir") != "" || flags.AskForDev() || flags.AskForHelp() || !leftBehind(imageData, launch.DataDir, isState) {
		return nil
	}
	// A server that starts empty may found a second cluster; a client only registers anew.
	if _, err := os.Stat(filepath.Join(imageData, "raft")); err == nil {
		return exit.Errorf(exit.CheckFailed, ubiIgnoresIt+". Unset it to keep the state, or pass -data-dir="+launch.DataDir+" to start without.",
			"CONSUL_DATA_DIR would start this agent empty in %s, while %s holds a server's raft state", launch.DataDir, imageData)
	}
	log.Warn("CONSUL_DATA_DIR starts this agent empty. "+ubiIgnoresIt+". Unset it to go on with the state in "+imageData, "path", launch.DataDir)
	return nil
}

// leftBehind says that from has such files, and that to is known to have none.
func leftBehind(from, to string, counts func(fs.DirEntry) bool) bool {
	had, _ := os.ReadDir(from)
	has, err := os.ReadDir(to)
	return (err == nil || os.IsNotExist(err)) && slices.ContainsFunc(had, counts) && !slices.ContainsFunc(has, counts)
}

func isState(entry fs.DirEntry) bool {
	return slices.Contains([]string{"node-id", "raft", "serf"}, entry.Name())
}

func isConfig(entry fs.DirEntry) bool {
	return slices.Contains([]string{".hcl", ".json"}, filepath.Ext(entry.Name()))
}
