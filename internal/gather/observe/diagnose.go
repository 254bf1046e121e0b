package observe

import (
	"context"

	"github.com/consul-init/consul-init/internal/gather/trial"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Request is what doctor is asked. Command is the agent's command line, if the operator gave it.
type Request struct {
	Command, Peers []string
	Standard       finding.Standard
	// Keep names a server of the side to keep, where not all can be kept.
	Keep string
}

// Diagnose finds the agent, looks, tries its outcomes, compares the servers' data, and judges.
func Diagnose(ctx context.Context, request Request) (diagnosis.Report, error) {
	local, err := findRunningOrWaiting(request.Command, request.Peers)
	if err != nil {
		return diagnosis.Report{}, err
	}
	cluster, err := BesideTrying(ctx, local, trial.Fully)
	if err != nil {
		return diagnosis.Report{}, err
	}
	readKVCopies(ctx, local, &cluster)
	cluster.Keep = request.Keep
	return diagnosis.Diagnose(cluster, request.Standard), nil
}
