package outcome

import (
	"cmp"
	"fmt"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Raft is what the servers say of themselves. It is zero if they were not asked.
type Raft struct {
	// Leaders has the name of each cluster's leader. There are several if the servers are split.
	Leaders []string
	// Leaderless means that every server which may run has answered, and none knows a leader.
	Leaderless bool
	// Tolerance is the finding on how many servers may fail, and ToleranceKnown is false if some could not be asked.
	Tolerance      finding.Finding
	ToleranceKnown bool
}

func leader(f Facts) Result {
	leaders := f.Raft.Leaders
	switch {
	case len(leaders) > 1:
		return noLeader("%s each lead a cluster of their own", few(leaders))
	case f.Read.State == Works:
		return works("%s serves a consistent read", cmp.Or(few(leaders), "the leader"))
	case f.Raft.Leaderless:
		return noLeader("no server that this agent reaches knows a leader")
	case f.Read.State == Fails:
		return noLeader("a consistent read through this agent fails: %v", f.Read.Err)
	case f.Read.Err != nil:
		return lacking("a consistent read could not be made: %v", f.Read.Err)
	}
	return skipped("the agent is no member")
}

func noLeader(format string, args ...any) Result {
	const hint = `The cause is not known. Read the lines with "RPC failed" in this agent's log, and with "raft" in the servers'.`
	line := fmt.Sprintf(format, args...)
	return fails(line, finding.Fail(finding.NoLeader, hint, "%s", line)).explainedByAnyFailure()
}
