package outcome

import "github.com/consul-init/consul-init/internal/rules/finding"

// faultTolerance adds no finding of its own: the rule that counts the voters has one, or else a rule has named the cause.
func faultTolerance(f Facts) Result {
	counted := f.Raft.Tolerance
	switch {
	case counted.Code == finding.NoFaultTolerance:
		return Result{State: Fails, Message: counted.Message}
	case leader(f).State == Fails:
		return skipped("it needs a leader")
	case counted.Status == "":
		return skipped("the servers were not asked")
	case !f.Raft.ToleranceKnown:
		return lacking("not every server could be asked")
	}
	return works("%s", counted.Message)
}
