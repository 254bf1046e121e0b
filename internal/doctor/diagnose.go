package doctor

import (
	"cmp"
	"slices"

	"github.com/consul-init/consul-init/internal/finding"
)

// Report is the diagnosis.
type Report struct {
	finding.Report
	Servers []Row `json:"servers"`
	// Fix cures the first finding.
	Fix []Step `json:"fix"`
	// PeersJSON is the recovery file, if that is the cure.
	PeersJSON string `json:"-"`
}

// Step is one thing to do.
type Step struct {
	// On names the agents beside which to do it.
	On   []string `json:"on,omitempty"`
	Text string   `json:"text"`
	// Commands are for a shell. No text from a peer is in them but addresses and UUIDs.
	Commands []string `json:"commands,omitempty"`
	// LosesData marks a warning about the steps that follow it.
	LosesData bool `json:"loses_data,omitempty"`
}

func on(agents []Agent, text string, commands ...string) Step {
	return Step{On: each(agents, Agent.label), Text: text, Commands: commands}
}

// verdict is a finding and its cure.
type verdict struct {
	finding.Finding
	fix       []Step
	peersJSON string
}

func found(f finding.Finding, fix ...Step) []verdict { return []verdict{{Finding: f, fix: fix}} }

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
		{"cluster", noServers, true},
		{"cluster", twoClusters, true},
		{"cluster", separatePools, true},
		{"cluster", expectations, true},
		{"cluster", lostQuorum, true},
		{"cluster", neverFormed, true},
		{"cluster", blockedUDP, false},
		{"cluster", noLeader, true},
		{"cluster", faultTolerance, true},
		{"node-id", heldNames, true},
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
			d.Finding = finding.Of(r.check, d.Finding)[0]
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
		report.Fix, report.PeersJSON = append(report.Fix, verdicts[0].fix...), verdicts[0].peersJSON
	}
	return report
}
