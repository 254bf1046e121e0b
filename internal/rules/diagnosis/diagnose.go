package diagnosis

import (
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

type rule struct {
	check  string
	judge  func(view) []Conclusion
	stages Stage
	// symptom marks a rule that is skipped in a running cluster once a cause is
	// known. Its advice would be wrong then, and for recovery harmful.
	symptom bool
}

// rules lists causes before their effects.
func rules() []rule {
	const cause, symptom = false, true
	return []rule{
		{"gossip-key", otherKeys, always, cause},
		{"cluster", otherDatacenters, always, cause},
		{"data-dir", fullDisk, peersAsked | LocalOnly, cause},
		{"peers", wrongPorts, always, cause},
		{"cluster", unreachableAddresses, Running, cause},
		{"cluster", blockedRPC, thorough, symptom},
		{"tls", certificateDates, peersAsked, cause},
		{"tls", ownCertificates, Running | LocalOnly, cause},
		{"tls", refusedHandshakes, peersAsked, symptom},
		{"cluster", changingLeader, Running, symptom},
		{"cluster", twoClusters, peersAsked, symptom},
		{"node-id", refusedName, Running, symptom},
		{"cluster", noServers, Running, symptom},
		{"cluster", separatePools, thorough, symptom},
		{"cluster", severalBootstrap, always, symptom},
		{"cluster", differingExpect, always, symptom},
		{"cluster", lostQuorum, Running, symptom},
		{"cluster", deadlock, Running, symptom},
		{"cluster", nobodyCallsAnElection, Files | Running, symptom},
		{"cluster", tooFewServers, always, symptom},
		{"cluster", blockedUDP, peersAsked, cause},
		{"cluster", noLeader, Running, symptom},
		{"cluster", failingReads, Running, symptom},
		{"cluster", faultTolerance, Running, symptom},
		{"cluster", differingReplicas, Running, cause},
		{"node-id", heldNames, Running, symptom},
		{"cluster", strandedClients, Running, symptom},
		{"acl", refusedToken, peersAsked, cause},
		{"cluster", federation, thorough, cause},
		{"config", brokenConfig, Running | LocalOnly, cause},
		{"gossip-key", servedKey, Files | Running | LocalOnly, cause},
		{"config", autopilotDrift, Running, symptom},
		{"cluster", notChecked, thorough, cause},
	}
}

// Judge applies the rules whose inputs c has. A failure is what keeps the cluster from working.
func Judge(c Cluster) (conclusions []Conclusion) {
	v := newView(c)
	for _, r := range rules() {
		explained := c.Stage == Running && slices.ContainsFunc(conclusions, func(d Conclusion) bool { return d.Status == finding.StatusFail })
		if r.stages&c.Stage == 0 || r.symptom && explained {
			continue
		}
		for _, d := range r.judge(v) {
			d.Finding = finding.OfCluster(r.check, d.Finding)[0]
			conclusions = append(conclusions, d)
		}
	}
	return conclusions
}
