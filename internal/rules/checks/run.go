package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Local runs the part of each check that needs no peer.
func Local(l agent.Local) []finding.Finding {
	var findings []finding.Finding
	for _, c := range allChecks() {
		findings = append(findings, finding.Of(c.name, c.runLocal(l)...)...)
	}
	return withHintsForHost(l, withUnexpandedVariables(l, findings))
}

func (c check) runLocal(l agent.Local) []finding.Finding {
	var unskippable []finding.Finding
	if c.always != nil {
		unskippable = c.always(l)
	}

	switch {
	case l.PassThrough:
		return finding.OrElse(unskippable, finding.Skip("a -dev agent gets only the gossip key"))
	case l.Request.Disable:
		return finding.OrElse(unskippable, finding.Skip("turned off").From("--disable"))
	case l.Skips(c.name):
		return finding.OrElse(unskippable, finding.Skip("skipped").From("--skip"))
	case c.local == nil:
		return unskippable
	}
	return appendOverridingOK(c.local(l), unskippable)
}

// Live runs the part of each check that needs what the peers said.
func Live(s agent.Start, cluster diagnosis.Cluster) []finding.Finding {
	diagnosed := diagnoseCluster(s, cluster)

	var findings []finding.Finding
	for _, c := range allChecks() {
		if !s.Skips(c.name) {
			findings = append(findings, finding.Of(c.name, c.runLive(s, cluster, diagnosed)...)...)
		}
	}
	return withHintsForHost(s.Local, findings)
}

// runLive returns the check's own findings, and those of the cluster's diagnosis that bear its name.
func (c check) runLive(s agent.Start, cluster diagnosis.Cluster, diagnosed []finding.Finding) []finding.Finding {
	var findings []finding.Finding
	if c.live != nil {
		findings = c.live(s)
	}
	for _, f := range diagnosed {
		if f.Check == c.name {
			findings = append(findings, f)
		}
	}

	if c.summary == nil || slices.ContainsFunc(findings, isFault) {
		return findings
	}
	return append(c.summary(s, cluster), findings...)
}

// All returns the findings of Local and Live, check by check, for a dry run.
func All(s agent.Start, cluster diagnosis.Cluster) []finding.Finding {
	local := Local(s.Local)
	if cluster.Token != nil && cluster.Token.Known() {
		// The servers have said what the settings could only suggest.
		local = slices.DeleteFunc(local, func(f finding.Finding) bool { return f.Code == finding.ACLTokenMissing })
	}
	findings := slices.Concat(local, Live(s, cluster))
	if s.Replaces != 0 || s.AlreadyRunning() {
		failWhatKeepsOut(findings, s, cluster)
	}

	order := Names()
	slices.SortStableFunc(findings, func(a, b finding.Finding) int {
		return slices.Index(order, a.Check) - slices.Index(order, b.Check)
	})
	return findings
}

// WorthValidating is false if `consul validate` would only repeat a failure, or
// bring up one that the user has chosen to skip.
func WorthValidating(l agent.Local) bool {
	if l.Skips(agent.CheckConfig) {
		return false
	}

	unseenByValidate := []finding.Code{finding.TLSFile, finding.DataDirInUse, finding.IDInvalid, finding.FileUnwritable}
	l.Request.Skip = nil // so that the failures of skipped checks count too
	for _, f := range Local(l) {
		if f.Status == finding.StatusFail && !slices.Contains(unseenByValidate, f.Code) {
			return false
		}
	}
	return true
}
