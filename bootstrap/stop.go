package bootstrap

import (
	"github.com/hashicorp/go-hclog"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// stopOnFailure logs the findings, and returns the first failure so that it is
// the last line.
func stopOnFailure(log hclog.Logger, findings []finding.Finding) (first error) {
	for _, f := range findings {
		switch {
		case f.Status == finding.StatusFail && first == nil:
			first = failure(f)
		case f.Status == finding.StatusFail:
			log.Error(f.Err().Error())
		case f.Status == finding.StatusWarn:
			log.Warn(f.Err().Error())
		case f.Hint != "":
			log.Info(f.Err().Error())
		case f.Status == finding.StatusOK && f.Check == agent.CheckGossipKey:
			log.Info(f.String())
		default:
			log.Debug(f.String())
		}
	}
	return first
}

// failure gives the faults of --out the exit codes of their kind.
func failure(f finding.Finding) error {
	err := f.Err()
	switch f.Code {
	case finding.OutMissing, finding.OutNotOurs:
		err.Code = exit.Usage
	case finding.OutUnwritable:
		err.Code = exit.CannotWrite
	}
	return err
}
