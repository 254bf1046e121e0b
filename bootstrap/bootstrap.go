package bootstrap

import (
	"context"

	"github.com/consul-init/consul-init/internal/process"
)

// Run prepares the agent and replaces this process with it. It returns only on failure.
func Run(ctx context.Context, opts Options) error {
	command, err := prepare(ctx, opts, forRun)
	if err != nil {
		return err
	}
	return process.Exec(ctx, command)
}

// Prepare does all that Run does short of the exec, and returns the command
// that starts the agent.
func Prepare(ctx context.Context, opts Options) (command []string, err error) {
	return prepare(ctx, opts, forPrepare)
}

func prepare(ctx context.Context, opts Options, purpose purpose) ([]string, error) {
	a, err := load(opts, purpose)
	if err != nil {
		return nil, err
	}
	if err := a.stopOnFailure(a.checkLocally()); err != nil {
		return nil, err
	}
	if err := a.canFinish(); err != nil {
		return nil, err
	}
	if err := a.waitForPeers(ctx); err != nil {
		return nil, err
	}
	if err := a.stopOnFailure(a.checkAgainstPeers()); err != nil {
		return nil, err
	}
	plan := a.plan()
	err = a.apply(ctx, plan)
	if err != nil && opts.Disable && !a.needsConfig() {
		a.log.Warn("starting without the generated config, which is empty", "error", err)
		return a.command.asGiven(), nil
	}
	return plan.command, err
}

// Check is the dry run: every check, one round of lookups, and what Run would
// do. It writes nothing. A failed check is in the Report, and is not an error.
func Check(ctx context.Context, opts Options) (Report, error) {
	a, err := load(opts, forCheck)
	if err != nil {
		return Report{}, err
	}
	findings := a.checkLocally()
	if err := a.waitForPeers(ctx); err != nil {
		return Report{}, err
	}
	return a.report(append(findings, a.checkAgainstPeers()...), a.plan()), nil
}

// purpose is which of the three functions above is at work.
type purpose int

const (
	forRun purpose = iota
	forPrepare
	forCheck
)
