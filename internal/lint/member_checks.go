package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/checks"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// check runs the ordinary checks, and puts each finding at its line. consul may be nil.
func (m *member) check(consul *binary) []finding.Finding {
	if m.AsksForHelp {
		return finding.Of(agent.CheckConfig, m.launch.At.Mark(finding.Unchecked("an agent that only prints its help")))
	}
	if consul != nil && checks.WorthValidating(m.Local) {
		m.Consul.Validation = consul.validateMember(m)
	}

	// The checks of one agent cannot tell whether others join it, so that is left to serversWithoutPeers.
	isNoPeers := func(f finding.Finding) bool { return f.Code == finding.NoPeers }
	findings := slices.DeleteFunc(m.ordinaryFindings(), isNoPeers)
	for i, f := range findings {
		if f.Check == agent.CheckACL && f.IsUnchecked() && m.Config.Tokens.Persist.V && !m.Token().Unknown {
			// No input could show this token, so it must not count as "could not check".
			f.Unexamined = false
			f.Message = "a persisted token would be in the data directory"
		}
		// With such a certificate no cluster forms.
		f = f.FatalIf(f.KeepsOut && f.Check == agent.CheckTLS && !m.hasHiddenSettings())
		findings[i] = m.placeOfFinding(f).Mark(f)
		findings[i].Source = cmp.Or(m.launch.MadeFrom[f.Source], f.Source)
	}

	for _, dir := range m.Config.ConfigDirs {
		if mount, _ := m.launch.Files.MountOf(dir); mount.Helper != "" {
			note := finding.Skip("assumed that what %s writes into %s is harmless", mount.Helper, dir)
			findings = append(findings, finding.Of(checkInput, mount.At.Mark(note))...)
		}
	}
	if consul != nil {
		findings = append(findings, consul.unknownFlags(m)...)
	}
	return findings
}

// ordinaryFindings runs the checks of one agent. `run` leaves a -dev agent alone, so
// here it is checked as a plain one, but only where its own defaults make no difference.
func (m *member) ordinaryFindings() []finding.Finding {
	if !m.PassThrough {
		return checks.Local(m.Local)
	}

	plain := m.Local
	plain.PassThrough = false
	plain.Request.Skip = append([]string{agent.CheckNodeID, "data-dir", checks.CheckBootstrap}, m.Request.Skip...)
	kept := []string{"arguments", agent.CheckConfig, agent.CheckGossipKey, agent.CheckPeers, agent.CheckAddress}
	findings := slices.DeleteFunc(checks.Local(plain), func(f finding.Finding) bool {
		return !slices.Contains(kept, f.Check)
	})
	for i, f := range findings {
		if rest, is := strings.CutPrefix(f.Message, "client"); is && f.Status == finding.StatusOK {
			findings[i].Message = "-dev server" + rest
		}
	}
	return findings
}
