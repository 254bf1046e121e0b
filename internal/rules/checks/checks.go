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
