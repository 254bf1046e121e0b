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
	return []rule{
		{check: "gossip-key", judge: otherKeys, stages: always},
		{check: "cluster", judge: otherDatacenters, stages: always},
		{check: "data-dir", judge: fullDisk, stages: peersAsked | LocalOnly},
		{check: "peers", judge: wrongPorts, stages: always},
		{check: "cluster", judge: publishedPorts, stages: thorough},
		{check: "cluster", judge: unreachableAddresses, stages: Running},
		{check: "cluster", judge: blockedRPC, stages: thorough, symptom: true},
		{check: "tls", judge: certificateDates, stages: peersAsked},
		{check: "tls", judge: ownCertificates, stages: Running | LocalOnly},
		{check: "tls", judge: overdueRenewal, stages: Running | LocalOnly},
		{check: "tls", judge: refusedHandshakes, stages: peersAsked, symptom: true},
		{check: "cluster", judge: newIDsAtOldAddresses, stages: Running, symptom: true},
		{check: "cluster", judge: changingLeader, stages: Running, symptom: true},
		{check: "cluster", judge: twoClusters, stages: peersAsked, symptom: true},
		{check: "cluster", judge: waitingServers, stages: Running},
		{check: "node-id", judge: refusedName, stages: Running, symptom: true},
		{check: "cluster", judge: noServers, stages: Running, symptom: true},
		{check: "cluster", judge: separatePools, stages: thorough, symptom: true},
		{check: "cluster", judge: severalBootstrap, stages: always, symptom: true},
		{check: "cluster", judge: differingExpect, stages: always, symptom: true},
		{check: "cluster", judge: lostQuorum, stages: Running, symptom: true},
		{check: "cluster", judge: deadlock, stages: Running, symptom: true},
		{check: "cluster", judge: nobodyCallsAnElection, stages: Files | Running, symptom: true},
		{check: "cluster", judge: tooFewServers, stages: always, symptom: true},
		{check: "cluster", judge: blockedUDP, stages: peersAsked},
		{check: "cluster", judge: noLeader, stages: Running, symptom: true},
		{check: "cluster", judge: failingReads, stages: Running, symptom: true},
		{check: "cluster", judge: faultTolerance, stages: Running, symptom: true},
		{check: "cluster", judge: takenForFailed, stages: Running, symptom: true},
		{check: "cluster", judge: differingReplicas, stages: Running},
		{check: "node-id", judge: heldNames, stages: Running, symptom: true},
		{check: "cluster", judge: strandedClients, stages: Running, symptom: true},
		{check: "acl", judge: refusedToken, stages: peersAsked},
		{check: "acl", judge: refusedOtherTokens, stages: DryRun},
		{check: "cluster", judge: federation, stages: thorough},
		{check: "config", judge: brokenConfig, stages: Running | LocalOnly},
		{check: "gossip-key", judge: servedKey, stages: Files | Running | LocalOnly},
		{check: "config", judge: autopilotDrift, stages: Running, symptom: true},
		{check: "cluster", judge: notChecked, stages: thorough},
	}
}

// Judge applies the rules whose inputs c has. A failure is what keeps the cluster from working.
func Judge(c Cluster) []Conclusion {
	v := newView(c)

	var conclusions []Conclusion
	for _, r := range rules() {
		if r.stages&c.Stage == 0 {
			continue
		}
		causeIsKnown := c.Stage == Running && slices.ContainsFunc(conclusions, Conclusion.isFailure)
		if r.symptom && causeIsKnown {
			continue
		}

		for _, conclusion := range r.judge(v) {
			conclusion.Finding = finding.OfCluster(r.check, conclusion.Finding)[0]
			conclusions = append(conclusions, conclusion)
		}
	}
	return conclusions
}
