package observe

import (
	"context"

	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Diagnose finds the agent, looks, compares the servers' data, and judges.
func Diagnose(ctx context.Context, command, peers []string, standard finding.Standard) (diagnosis.Report, error) {
	local, err := Find(command, peers)
	if err != nil {
		return diagnosis.Report{}, err
	}
	cluster, err := Beside(ctx, local)
	if err != nil {
		return diagnosis.Report{}, err
	}
	readKVCopies(ctx, local, &cluster)
	return diagnosis.Diagnose(cluster, standard), nil
}
