package checks

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/consul/agentconfig"
	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/machine"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const checkArguments = "arguments"

// CheckBootstrap names the check of how a cluster is to form.
const CheckBootstrap = "bootstrap"

type check struct {
	name string
	// always runs whatever the user skips: going on would lose a key or a file.
	always func(agent.Local) []finding.Finding
	// local needs no peer, so its failures come before the gate. live comes after it.
	local func(agent.Local) []finding.Finding
	live  func(agent.Start) []finding.Finding
	// well says what the peers have shown, if nothing else is found among them.
	well func(agent.Start, diagnosis.Cluster) []finding.Finding
}

func all() []check {
	return []check{
		{name: checkArguments, local: arguments},
		{name: agent.CheckConfig, local: config},
		{name: agent.CheckGossipKey, always: encryption, local: gossipKey, live: keyAccepted},
		{name: agent.CheckNodeID, local: storedID, live: identity},
		{name: agent.CheckPeers, always: unusedPeers, local: joinEntries, live: lookups},
		{name: "data-dir", always: generatedConfig, local: dataDir},
		{name: agent.CheckAddress, local: address},
		{name: CheckBootstrap, local: bootstrap},
		{name: agent.CheckTLS, local: tlsFiles, well: handshakeMade},
		{name: agent.CheckACL, local: agentToken},
		{name: agent.CheckCluster, live: anotherCluster, well: membersSeen},
	}
}

// Names returns the checks in the order of a report.
func Names() (names []string) {
	for _, c := range all() {
		names = append(names, c.name)
	}
	return names
}

// ValidateSkip refuses a name that is no check's.
func ValidateSkip(skip []string) error {
	for _, name := range skip {
		if !slices.Contains(Names(), name) {
			return exit.Errorf(exit.Usage, "The checks are "+strings.Join(Names(), ", ")+".", "--skip names no check: %q", secret.Show(name))
		}
	}
	return nil
}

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

func one(f finding.Finding) []finding.Finding { return []finding.Finding{f} }

func failures(code finding.Code, problems []agentconfig.Problem) (findings []finding.Finding) {
	for _, p := range problems {
		findings = append(findings, finding.Fail(code, p.Fix, "%s", p.Cause).From(p.Source))
	}
	return findings
}

func configUnread() finding.Finding {
	return finding.Skip("could not check: the config could not be read")
}

func onlyItsHostKnows(setting, source string) finding.Finding {
	return finding.Skip("could not check: %s is known only where the agent runs", setting).From(source)
}

func notLookedAt(what string, why *machine.Unknown) finding.Finding {
	return finding.Skip("%s %s", secret.ShowPath(what), why.Why).From(why.Source)
}
