package outcome

import (
	"cmp"
	"fmt"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// replicationTime is three of the waits for a change, each of which ends in a success.
const replicationTime = 15 * time.Minute

func replication(f Facts) Result {
	for _, d := range f.Datacenters.V {
		if d.HasOtherPrimary {
			const hint = "Every server of a federation needs ACLs on, and the same primary_datacenter. " +
				"Tokens do not pass between two primaries."
			line := fmt.Sprintf("the datacenter %.128s does not replicate ACLs from this one", d.Name)
			return fails(line, finding.Fail(finding.ReplicationFails, hint, "%s, which is a primary", line))
		}
	}

	config := f.Agent.Config
	switch {
	case !config.IsSecondary() || !config.ACLsEnabled():
		return skipped("this is no secondary datacenter under ACLs")
	case f.primaryIsSilent():
		return skipped("it needs the primary datacenter")
	case !f.Replication.Known():
		return lacking("the leader could not be asked: %v", f.Replication.Err)
	}

	status := f.Replication.V
	age := f.At.Sub(status.LastSuccess).Round(time.Second)
	lacksTokens := status.ReplicationType == "tokens" && status.ReplicatedTokenIndex == 0
	switch {
	case status.LastSuccess.IsZero():
		return f.notReplicated("the leader has never replicated ACLs from " + config.Primary())
	case age > replicationTime:
		return f.notReplicated("ACLs were last replicated " + age.String() + " ago")
	case lacksTokens: // a success with policies hides that
		return f.notReplicated("the leader has never replicated tokens from " + config.Primary())
	}

	result := works("ACLs were replicated from %s within %.0f minutes", config.Primary(), replicationTime.Minutes())
	if status.LastError.After(status.LastSuccess) {
		result = result.with(f.replicationFailure("the last try to replicate ACLs failed").AtMostWarning())
	}
	if f.LacksSigningCA {
		result = result.with(unsignedCA(config.Primary()))
	}
	return result
}

// unsignedCA only warns, since Connect is on by default, also where nothing uses it.
func unsignedCA(primary string) finding.Finding {
	const hint = "The replication token needs operator:write for that. Then restart the leader. " +
		`Read the lines with "intermediate" in its log.`
	return finding.Warn(finding.ReplicationFails, hint,
		"%s has not signed this datacenter's Connect CA, so no certificate is issued here, for the mesh or auto_encrypt", primary)
}

func (f Facts) notReplicated(line string) Result { return fails(line, f.replicationFailure(line)) }

func (f Facts) replicationFailure(line string) finding.Finding {
	const hint = "Every server here needs acl.tokens.replication, with acl:write in the primary datacenter. " +
		`Read the lines with "replication" in the leader's log.`
	status := f.Replication.V
	if status.LastError.IsZero() {
		return finding.Fail(finding.ReplicationFails, hint,
			"%s, and reports no error, as happens when it has no replication token", line)
	}
	why := cmp.Or(status.LastErrorMessage, "it does not say why")
	return finding.Fail(finding.ReplicationFails, hint, "%s with its replication token: %s", line, why)
}
