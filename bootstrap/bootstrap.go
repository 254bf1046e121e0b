package bootstrap

import (
	"context"
	"time"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/gather/onhost"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/process"
	"github.com/consul-init/consul-init/internal/host/systemd"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/start/gate"
	"github.com/consul-init/consul-init/internal/start/plan"
)

// Run prepares the agent and replaces this process with it. It returns only on failure.
func Run(ctx context.Context, opts Options) error {
	local, err := checkLocally(ctx, opts, opts.request())
	if err != nil {
		return err
	}
	if _, err := process.Find(local.Command.Head[0]); err != nil {
		return err
	}
	command, err := waitAndApply(ctx, opts, local)
	if err != nil {
		return err
	}
	systemd.Starting()
	return process.Exec(ctx, command)
}

// Prepare does all that Run does short of the exec, and returns the command
// that starts the agent.
func Prepare(ctx context.Context, opts Options) (command []string, err error) {
	request := opts.request()
	request.StartsLater = true
	local, err := checkLocally(ctx, opts, request)
	if err != nil {
		return nil, err
	}
	return waitAndApply(ctx, opts, local)
}

// Check is the dry run: every check, `consul validate`, one round of lookups, and
// what Run would do. It writes nothing. Beside the running agent it judges a
// restart. A failed check is in the Report, and is not an error.
func Check(ctx context.Context, opts Options) (Report, error) {
	request := opts.request()
	request.DryRun = true
	m, outgoing := opts.machine(), running.Outgoing{}
	if !opts.Offline {
		outgoing = running.FindOutgoing(request)
		m = m.Without(outgoing.Holdings)
	}
	local, err := readHost(ctx, m, request)
	if err != nil {
		return Report{}, err
	}
	local.Replaces = outgoing.PID
	if !opts.Offline && checks.WorthValidating(local) {
		refusal, err := consulcli.Validate(ctx, local.Command, local.Config)
		local.Consul.Validation = &agent.Fact[string]{V: refusal, Err: err}
	}
	peers, err := gate.Look(ctx, local)
	if err != nil {
		return Report{}, err
	}
	start := agent.Settle(local, outgoing.Gone(local, peers))
	findings := checks.All(start, outgoing.LeftOut(local, observe.Before(ctx, start, diagnosis.DryRun)))
	return newReport(start, finding.NewReport(findings, finding.Standard{Strict: opts.Strict, FailUnchecked: opts.FailUnchecked}), plan.For(start)), context.Cause(ctx)
}

func readHost(ctx context.Context, m machine.Machine, request agent.Request) (agent.Local, error) {
	if err := checks.ValidateSkip(request.Skip); err != nil {
		return agent.Local{}, err
	}
	facts, err := onhost.ReadFacts(m, request)
	if err != nil {
		return agent.Local{}, err
	}
	if facts.DependsOnVersion() {
		facts.Consul.Version = consulcli.AskVersion(ctx, facts.Command)
	}
	if len(facts.Ports.V.Denied) > 0 && consulcli.MayHavePrivileges(facts.Command) {
		facts.Ports.V.Denied = nil
	}
	return agent.Decide(facts), nil
}

// readHostOnceDataIsFree gives an agent's former self time to end, since a pod that
// is deleted by force overlaps with its successor. A plain Consul server blocks on the log.
func readHostOnceDataIsFree(ctx context.Context, opts Options, request agent.Request) (agent.Local, error) {
	const patience, pause = 10 * time.Second, 200 * time.Millisecond
	for started, first := time.Now(), true; ; first = false {
		local, err := readHost(ctx, machine.Local(), request)
		if err != nil {
			return local, err
		}
		mayShare := !local.Config.Server.V && local.Config.NodeID.V != ""
		if mayShare || !local.Disk.V.InUse() || local.AlreadyRunning() || local.Skips("data-dir") || time.Since(started) > patience {
			return local, nil
		}
		if first {
			opts.log().Info("waiting for another agent to let go of the data directory", "timeout", patience)
		}
		if !process.Sleep(ctx, pause) {
			return local, context.Cause(ctx)
		}
	}
}

func checkLocally(ctx context.Context, opts Options, request agent.Request) (agent.Local, error) {
	local, err := readHostOnceDataIsFree(ctx, opts, request)
	if err != nil {
		return agent.Local{}, err
	}
	if request.Disable {
		opts.log().Warn("--disable is set: no checks, no gate and no node ID")
	}
	return local, stopOnFailure(opts.log(), checks.Local(local))
}

func waitAndApply(ctx context.Context, opts Options, local agent.Local) ([]string, error) {
	peers, err := gate.Wait(ctx, local, opts.log())
	if err != nil {
		return nil, err
	}
	start := agent.Settle(local, peers)
	if err := stopOnFailure(opts.log(), checks.Live(start, observe.Before(ctx, start, diagnosis.QuickLook))); err != nil {
		return nil, err
	}
	return plan.For(start).Apply(ctx, opts.log())
}
