package bootstrap

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/handover"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/start/gate"
	"github.com/consul-init/consul-init/internal/start/plan"
)

// Run prepares the agent and replaces this process with it. It returns only on failure.
func Run(ctx context.Context, opts Options) error {
	local, err := checkLocally(ctx, opts.Request(), opts.log())
	if err != nil {
		return err
	}
	// A missing Consul is better reported before the wait than after it.
	if _, err := process.Find(local.Command.Head[0]); err != nil {
		return err
	}
	command, err := waitAndApply(ctx, local, opts.log())
	if err != nil {
		return err
	}
	systemd.Starting()
	return process.Exec(ctx, command)
}

// Prepare does all that Run does short of the exec, and returns the command
// that starts the agent.
func Prepare(ctx context.Context, opts Options) (command []string, err error) {
	request := opts.Request()
	request.StartsLater = true
	local, err := checkLocally(ctx, request, opts.log())
	if err != nil {
		return nil, err
	}
	return waitAndApply(ctx, local, opts.log())
}

// checkLocally reads the host, and runs the checks that need no peer, such as that of the gossip key.
func checkLocally(ctx context.Context, request agent.Request, log hclog.Logger) (agent.Local, error) {
	local, err := readHostOnceDataIsFree(ctx, request, log)
	if err != nil {
		return agent.Local{}, err
	}
	if request.Disable {
		log.Warn("--disable is set: no checks, no gate and no node ID")
	}
	return local, stopOnFailure(log, checks.Local(local))
}

// waitAndApply waits for the peers, settles the node ID, checks what the peers have shown, and writes the files.
func waitAndApply(ctx context.Context, local agent.Local, log hclog.Logger) ([]string, error) {
	theGate := gate.Shut(ctx, local, log)
	defer theGate.Release()
	peers, err := theGate.Wait(ctx)
	if err != nil {
		return nil, err
	}
	start := agent.Settle(local, peers)
	cluster := observe.Before(ctx, start, diagnosis.QuickLook)
	if err := stopOnFailure(log, checks.Live(start, cluster)); err != nil {
		return nil, err
	}
	start = handover.AwaitProof(ctx, start, log)
	command, err := plan.For(start).Apply(ctx, log)
	if err != nil {
		return nil, err
	}
	return command, theGate.Confirm(ctx, start)
}
