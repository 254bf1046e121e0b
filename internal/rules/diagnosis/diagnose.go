package diagnosis

import (
	"cmp"
	"slices"
	"time"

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
	// Tolerance is how many more servers may fail, if there is a leader and that is known.
	Tolerance *int `json:"-"`
	// Expiries has the end of each certificate, by its file or its server.
	Expiries map[string]time.Time `json:"-"`
	At       time.Time            `json:"-"`
}

// Recovery is a peers.json, and the one server that it is for.
type Recovery struct {
	PeersJSON, Server string
	// Loss says which writes it may cost.
	Loss string
	// HarmsLocal is set if the local agent is another server with data. On it the file would commit entries that the cluster never did.
	HarmsLocal bool
}

// Conclusion is a finding, whose fault it is, and its cure.
type Conclusion struct {
	finding.Finding
	// Odd are the agents whose Setting is wrong, if the finding is about one, and Usual those that differ from them.
	Odd, Usual []ObservedAgent
	Setting    string

	fix      []Step
	recovery *Recovery
}

func found(f finding.Finding, fix ...[]Step) []Conclusion {
	return []Conclusion{{Finding: f, fix: slices.Concat(fix...)}}
}

// blame is found for a wrong setting.
func (v view) blame(key string, odd, usual []ObservedAgent, f finding.Finding, fix ...[]Step) []Conclusion {
	if v.Stage&starting != 0 {
		f.Source = cmp.Or(f.Source, v.self.Source(key))
	}
	return []Conclusion{{Finding: f.About(subject(odd)), Odd: odd, Usual: usual, Setting: key, fix: slices.Concat(fix...)}}
}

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
		{"data-dir", fullDisk, asked | LocalOnly, cause},
		{"peers", wrongPorts, always, cause},
		{"cluster", unreachableAddresses, Running, cause},
		{"cluster", blockedRPC, careful, symptom},
		{"tls", certificateDates, asked, cause},
		{"tls", ownCertificates, Running | LocalOnly, cause},
		{"tls", refusedHandshakes, asked, symptom},
		{"cluster", changingLeader, Running, symptom},
		{"cluster", twoClusters, asked, symptom},
		{"node-id", refusedName, Running, symptom},
		{"cluster", noServers, Running, symptom},
		{"cluster", separatePools, careful, symptom},
		{"cluster", severalBootstrap, always, symptom},
		{"cluster", expectations, always, symptom},
		{"cluster", lostQuorum, Running, symptom},
		{"cluster", deadlock, Running, symptom},
		{"cluster", nobodyCallsAnElection, Files | Running, symptom},
		{"cluster", tooFewServers, always, symptom},
		{"cluster", blockedUDP, asked, cause},
		{"cluster", noLeader, Running, symptom},
		{"cluster", failingReads, Running, symptom},
		{"cluster", faultTolerance, Running, symptom},
		{"cluster", differingReplicas, Running, cause},
		{"node-id", heldNames, Running, symptom},
		{"cluster", strandedClients, Running, symptom},
		{"acl", refusedToken, asked, cause},
		{"cluster", federation, careful, cause},
		{"config", brokenConfig, Running | LocalOnly, cause},
		{"gossip-key", servedKey, Files | Running | LocalOnly, cause},
		{"config", autopilotDrift, Running, symptom},
		{"cluster", notChecked, careful, cause},
	}
}

// Judge applies the rules whose inputs c has. A failure is what keeps the cluster from working.
func Judge(c Cluster) (verdicts []Conclusion) {
	v := newView(c)
	for _, r := range rules() {
		explained := c.Stage == Running && slices.ContainsFunc(verdicts, func(d Conclusion) bool { return d.Status == finding.StatusFail })
		if r.stages&c.Stage == 0 || r.symptom && explained {
			continue
		}
		for _, d := range r.judge(v) {
			d.Finding = finding.OfCluster(r.check, d.Finding)[0]
			verdicts = append(verdicts, d)
		}
	}
	return verdicts
}

// Diagnose is Judge for a running cluster, with its servers and the cure.
func Diagnose(c Cluster, standard finding.Standard) Report {
	verdicts, v := Judge(c), newView(c)
	order := []finding.Status{finding.StatusFail, finding.StatusWarn, finding.StatusOK, finding.StatusSkip}
	slices.SortStableFunc(verdicts, func(a, b Conclusion) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
	report := Report{
		Report:  finding.NewReport(each(verdicts, func(d Conclusion) finding.Finding { return d.Finding }), standard),
		Servers: v.rows(), Fix: []Step{}, Expiries: v.expiries(), At: c.Now,
	}
	if v.leader.IsValid() && len(v.peers()) > 0 {
		report.Tolerance = new(max(0, v.spare()))
	}
	if len(verdicts) > 0 {
		report.Fix, report.Recovery = append(report.Fix, v.safeguard(verdicts[0].fix)...), verdicts[0].recovery
	}
	return report
}
