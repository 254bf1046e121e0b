package doctor

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// Report is the diagnosis.
type Report struct {
	finding.Report
	Servers []Row `json:"servers"`
	// Fix cures the first finding.
	Fix []Step `json:"fix"`
	// Recovery is nil unless peers.json is the cure.
	Recovery *Recovery `json:"-"`
}

// Recovery is a peers.json, and the one server that it is for.
type Recovery struct {
	PeersJSON, Server string
	// HarmsLocal is set if the local agent is another server with data. On it the file would commit entries that the cluster never did.
	HarmsLocal bool
}

// verdict is a finding and its cure.
type verdict struct {
	finding.Finding
	fix      []Step
	recovery *Recovery
}

func found(f finding.Finding, fix ...[]Step) []verdict {
	return []verdict{{Finding: f, fix: slices.Concat(fix...)}}
}

type rule struct {
	check string
	judge func(view) []verdict
	// symptom marks a rule that is skipped once a cause is known. Its advice
	// would be wrong then, and for recovery harmful.
	symptom bool
}

// rules lists causes before their effects.
func rules() []rule {
	return []rule{
		{"gossip-key", otherKeys, false},
		{"cluster", otherDatacenters, false},
		{"tls", certificateDates, false},
		{"tls", refusedCertificates, true},
		{"cluster", twoClusters, true},
		{"node-id", refusedName, true},
		{"cluster", noServers, true},
		{"cluster", separatePools, true},
		{"cluster", expectations, true},
		{"cluster", lostQuorum, true},
		{"cluster", neverFormed, true},
		{"cluster", blockedUDP, false},
		{"cluster", noLeader, true},
		{"cluster", faultTolerance, true},
		{"node-id", heldNames, true},
		{"gossip-key", exposure, false},
		{"cluster", notChecked, false},
	}
}

// Diagnose judges a cluster. With strict, warnings are failures.
func Diagnose(c Cluster, strict bool) Report {
	v := newView(c)
	var verdicts []verdict
	for _, r := range rules() {
		if r.symptom && slices.ContainsFunc(verdicts, func(d verdict) bool { return d.Status == finding.StatusFail }) {
			continue
		}
		for _, d := range r.judge(v) {
			d.Finding = finding.OfCluster(r.check, d.Finding)[0]
			verdicts = append(verdicts, d)
		}
	}
	order := []finding.Status{finding.StatusFail, finding.StatusWarn, finding.StatusOK, finding.StatusSkip}
	slices.SortStableFunc(verdicts, func(a, b verdict) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
	report := Report{
		Report:  finding.NewReport(each(verdicts, func(d verdict) finding.Finding { return d.Finding }), strict),
		Servers: v.rows(), Fix: []Step{},
	}
	if len(verdicts) > 0 {
		report.Fix, report.Recovery = append(report.Fix, verdicts[0].fix...), verdicts[0].recovery
	}
	return report
}
