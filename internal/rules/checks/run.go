package checks

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Local runs the part of each check that needs no peer.
func Local(l agent.Local) (findings []finding.Finding) {
	for _, c := range all() {
		var found []finding.Finding
		if c.always != nil {
			found = c.always(l)
		}
		switch {
		case l.PassThrough:
			found = finding.OrElse(found, finding.Skip("a -dev agent gets only the gossip key"))
		case l.Request.Disable:
			found = finding.OrElse(found, finding.Skip("turned off").From("--disable"))
		case l.Skips(c.name):
			found = finding.OrElse(found, finding.Skip("skipped").From("--skip"))
		case c.local != nil:
			found = beside(found, c.local(l))
		}
		findings = append(findings, finding.Of(c.name, found...)...)
	}
	return withVariables(l, findings)
}

// beside drops an "all is well" that a failure contradicts.
func beside(always, local []finding.Finding) []finding.Finding {
	if finding.FirstFailure(always) != nil {
		local = slices.DeleteFunc(local, func(f finding.Finding) bool { return f.Status == finding.StatusOK })
	}
	return append(local, always...)
}

// Live runs the part of each check that needs what the peers said.
func Live(s agent.Start, cluster diagnosis.Cluster) (findings []finding.Finding) {
	shared := amongPeers(s, cluster)
	for _, c := range all() {
		if s.Skips(c.name) {
			continue
		}
		var found []finding.Finding
		if c.live != nil {
			found = c.live(s)
		}
		found = append(found, slices.DeleteFunc(slices.Clone(shared), func(f finding.Finding) bool { return f.Check != c.name })...)
		if c.well != nil && !slices.ContainsFunc(found, func(f finding.Finding) bool { return f.Code != "" }) {
			found = append(c.well(s, cluster), found...)
		}
		findings = append(findings, finding.Of(c.name, found...)...)
	}
	return findings
}

// All returns the findings of Local and Live, check by check.
func All(s agent.Start, cluster diagnosis.Cluster) []finding.Finding {
	findings, order := append(Local(s.Local), Live(s, cluster)...), Names()
	slices.SortStableFunc(findings, func(a, b finding.Finding) int { return slices.Index(order, a.Check) - slices.Index(order, b.Check) })
	return findings
}

// WorthValidating is false if `consul validate` would only repeat a failure, or
// bring up one that the user has chosen to skip.
func WorthValidating(l agent.Local) bool {
	if l.Skips(agent.CheckConfig) {
		return false
	}
	l.Request.Skip = nil
	beyondIt := []finding.Code{finding.TLSFile, finding.DataDirInUse, finding.IDInvalid, finding.FileUnwritable}
	return !slices.ContainsFunc(Local(l), func(f finding.Finding) bool {
		return f.Status == finding.StatusFail && !slices.Contains(beyondIt, f.Code)
	})
}
