package bootstrap

import (
	"context"

	"github.com/consul-init/consul-init/internal/consul/consulcli"
	"github.com/consul-init/consul-init/internal/gather/observe"
	"github.com/consul-init/consul-init/internal/gather/running"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/start/gate"
	"github.com/consul-init/consul-init/internal/start/plan"
)

// Check is the dry run: every check, `consul validate`, one round of lookups, and
// what Run would do. It writes nothing. Beside the running agent it judges a
// restart. A failed check is in the Report, and is not an error.
func Check(ctx context.Context, opts Options) (Report, error) {
	request := opts.Request()
	request.DryRun = true

	// A restart ends the running agent, so the ports and files that it holds count as free.
	host := machine.Local().Offline("--offline")
	var outgoing running.Outgoing
	if !opts.Offline {
		outgoing = running.FindOutgoing(request)
		host = machine.Local().Without(outgoing.Holdings)
	}
	local, err := readHost(ctx, host, request)
	if err != nil {
		return Report{}, err
	}
	local.Replaces = outgoing.PID
	if !opts.Offline && checks.WorthValidating(local) {
		local.Consul.Validation = new(agent.FactOf(consulcli.Validate(ctx, local.Command, local.Config)))
	}

	peers, err := gate.Look(ctx, local)
	if err != nil {
		return Report{}, err
	}
	start := agent.Settle(local, outgoing.Gone(local, peers))
	cluster := outgoing.LeftOut(local, observe.Before(ctx, start, diagnosis.DryRun))

	standard := finding.Standard{Strict: opts.Strict, FailUnchecked: opts.FailUnchecked}
	judged := finding.NewReport(checks.All(start, cluster), standard)
	return newReport(start, judged, plan.For(start)), context.Cause(ctx)
}
