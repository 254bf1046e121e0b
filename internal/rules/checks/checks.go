package checks

import (
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/host/exit"
	"github.com/consul-init/consul-init/internal/host/secret"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/diagnosis"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

const (
	checkArguments = "arguments"
	checkDataDir   = "data-dir"

	// CheckBootstrap names the check of how a cluster is to form.
	CheckBootstrap = "bootstrap"
)

// check is one subject of a report, which the user can skip by its name. Any of its parts may be nil.
type check struct {
	name string
	// always runs even if the user skips the check, since going on would lose a key or a file.
	always func(agent.Local) []finding.Finding
	// local needs no peer, so it runs before the gate.
	local func(agent.Local) []finding.Finding
	// live needs what the peers said, so it runs after the gate.
	live func(agent.Start) []finding.Finding
	// summary says what the peers have shown. It runs only if this check has found no fault among them.
	summary func(agent.Start, diagnosis.Cluster) []finding.Finding
}

// allChecks lists the checks in the order of a report.
func allChecks() []check {
	return []check{
		{name: checkArguments, local: arguments},
		{name: agent.CheckConfig, local: config},
		{name: agent.CheckGossipKey, always: requestedEncryption, local: gossipKey, live: keyAccepted},
		{name: agent.CheckNodeID, local: storedID, live: identity},
		{name: agent.CheckPeers, always: unusedPeers, local: joinEntries, live: lookups},
		{name: checkDataDir, always: generatedConfig, local: dataDir},
		{name: agent.CheckAddress, local: address},
		{name: CheckBootstrap, local: bootstrap},
		{name: agent.CheckTLS, local: tlsFiles, summary: handshakeSummary},
		{name: agent.CheckACL, local: tokens},
		{name: agent.CheckCluster, live: otherServers, summary: membersSummary},
	}
}

// Names returns the checks in the order of a report.
func Names() []string {
	var names []string
	for _, c := range allChecks() {
		names = append(names, c.name)
	}
	return names
}

// ValidateSkip refuses a value of --skip that names no check.
func ValidateSkip(skip []string) error {
	names := Names()
	for _, name := range skip {
		if !slices.Contains(names, name) {
			fix := "The checks are " + strings.Join(names, ", ") + "."
			return exit.Errorf(exit.Usage, fix, "--skip names no check: %q", secret.Show(name))
		}
	}
	return nil
}
