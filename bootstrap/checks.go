package bootstrap

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/consul-init/consul-init/internal/agentconfig"
)

// The names of the checks that other code refers to.
const (
	checkGossipKey = "gossip-key"
	checkNodeID    = "node-id"
	checkPeers     = "peers"
)

// check has a part that looks at this host, and may have one that looks at
// what the peers said.
type check struct {
	name        string
	local, live func(*agent) []Finding
}

func checks() []check {
	return []check{
		{"arguments", argumentFindings, nil},
		{"config", configFindings, nil},
		{checkGossipKey, gossipKeyFindings, liveKeyFindings},
		{checkNodeID, nodeIDFindings, liveIDFindings},
		{checkPeers, peerFindings, lookupFindings},
		{"data-dir", dataDirFindings, nil},
		{"address", addressFindings, nil},
		{"bootstrap", bootstrapFindings, nil},
	}
}

func checkNames() (names []string) {
	for _, c := range checks() {
		names = append(names, c.name)
	}
	return names
}

func (a *agent) checkLocally() (findings []Finding) {
	for _, c := range checks() {
		switch {
		case a.passThrough:
			findings = append(findings, named(c, skip("a -dev agent passes straight through"))...)
		case a.opts.Disable:
			findings = append(findings, named(c, skip("turned off").from("--disable"))...)
		case a.skips(c.name):
			findings = append(findings, named(c, skip("skipped").from("--skip"))...)
		default:
			findings = append(findings, named(c, c.local(a)...)...)
		}
	}
	return findings
}

func (a *agent) checkAgainstPeers() (findings []Finding) {
	for _, c := range checks() {
		if c.live != nil && !a.skips(c.name) {
			findings = append(findings, named(c, c.live(a)...)...)
		}
	}
	return findings
}

func named(c check, findings ...Finding) []Finding {
	for i, f := range findings {
		findings[i] = Finding{c.name, f.Status, printable(f.Message), printable(f.Hint), printable(f.Source)}
	}
	return findings
}

// printable keeps a name from a file or a peer from breaking or forging a line.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// stopOnFailure logs the findings, and returns the first failure so that it is
// the last line.
func (a *agent) stopOnFailure(findings []Finding) (first error) {
	for _, f := range findings {
		switch {
		case f.Status == StatusFail && first == nil:
			first = f.err()
		case f.Status == StatusFail:
			a.log.Error(f.err().Error())
		case f.Status == StatusWarn:
			a.log.Warn(f.err().Error())
		case f.Status == StatusOK && f.Check == checkGossipKey:
			a.log.Info(f.String())
		default:
			a.log.Debug(f.String())
		}
	}
	return first
}

func ok(format string, args ...any) Finding {
	return Finding{Status: StatusOK, Message: fmt.Sprintf(format, args...)}
}

func skip(format string, args ...any) Finding {
	return Finding{Status: StatusSkip, Message: fmt.Sprintf(format, args...)}
}

func warn(hint, format string, args ...any) Finding {
	return Finding{Status: StatusWarn, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func fail(hint, format string, args ...any) Finding {
	return Finding{Status: StatusFail, Message: fmt.Sprintf(format, args...), Hint: hint}
}

func (f Finding) from(source string) Finding {
	f.Source = source
	return f
}

// fatalIf makes a warning a failure.
func (f Finding) fatalIf(fatal bool) Finding {
	if fatal {
		f.Status = StatusFail
	}
	return f
}

func failures(problems []agentconfig.Problem) (findings []Finding) {
	for _, p := range problems {
		findings = append(findings, fail(p.Fix, "%s", p.Cause).from(p.Source))
	}
	return findings
}

// orElse returns findings, or the one that stands for none.
func orElse(findings []Finding, none Finding) []Finding {
	if len(findings) == 0 {
		return []Finding{none}
	}
	return findings
}
