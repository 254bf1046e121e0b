package observe

import (
	"context"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
)

// settingsTime is how long the agent gets to tell its settings.
const settingsTime = 400 * time.Millisecond

const fixUnreadable = "Run doctor as the agent's user. If the file has changed since the agent started, mend it, " +
	"or set CONSUL_HTTP_TOKEN to one with agent:read."

// Find reads the agent with the given command line, or with none the one that runs here. peers are the values of --peer.
func Find(command, peers []string) (running.Instance, error) {
	a, err := running.Find(command)
	if err != nil {
		return a, err
	}
	return withPeers(a, peers)
}

// findRunningOrWaiting is Find, but also takes an agent that consul-init still holds back.
func findRunningOrWaiting(command, peers []string) (running.Instance, error) {
	a, waits, err := running.FindWaiting(command)
	switch {
	case !waits:
		return Find(command, peers)
	case err != nil:
		return a, err
	}
	return withPeers(a, peers)
}

func withPeers(a running.Instance, peers []string) (running.Instance, error) {
	if len(peers) == 0 {
		return a, nil
	}
	var err error
	a.Facts, err = onhost.WithPeers(machine.Local().Network, a.Facts, peers)
	return a, err
}

// completeSettings asks the agent for what a broken config file may have held. If that fails, it returns a as it is.
func completeSettings(ctx context.Context, a running.Instance) running.Instance {
	if len(a.Config.FileProblems) == 0 {
		return a
	}
	ctx, cancel := context.WithTimeout(ctx, settingsTime)
	defer cancel()

	api, err := a.API()
	if err != nil {
		return a
	}
	// A token goes only to what has answered as Consul does.
	if _, err := api.Leader(ctx); err != nil && api.SendsToken() {
		return a
	}
	self, err := api.Self(ctx)
	if err != nil {
		return a
	}

	completed, err := a.With(self.Flags)
	if err != nil {
		return a
	}
	// These two hold the values of --peer.
	completed.Request = a.Request
	completed.Joins = a.Joins
	return completed
}

// checkReadable fails if the agent's address or keys are not known. A wrong guess at them would be blamed on the cluster.
func checkReadable(a running.Instance) error {
	if err := unreadableSettings(a); err != nil && !a.Network.Serf.IsValid() {
		return err
	}
	if keys := a.Disk.V.Keyring; !keys.Known() {
		return exit.Errorf(exit.Unavailable, fixUnreadable, "the agent's gossip keys cannot be read: %v", keys.Err)
	}
	return nil
}

// unreadableSettings returns the first problem with the agent's settings, or nil.
func unreadableSettings(a running.Instance) error {
	problems := slices.Concat(a.Config.FileProblems, a.Config.ArgumentProblems, a.Network.Problems)
	if len(problems) == 0 {
		return nil
	}
	return exit.Errorf(exit.Unavailable, fixUnreadable,
		"the agent's settings cannot be read: %s (from %s)", problems[0].Cause, problems[0].Source)
}
