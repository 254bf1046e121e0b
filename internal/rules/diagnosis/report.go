package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/consul-init/consul-init/internal/rules/finding"
	"github.com/consul-init/consul-init/internal/rules/outcome"
)

// Report is the diagnosis.
type Report struct {
	finding.Report
	Servers []Row `json:"servers"`
	// Outcomes say what works, whether or not a finding explains what does not.
	Outcomes []outcome.Result `json:"outcomes"`
	// Fix cures the first finding.
	Fix []Step `json:"fix"`
	// Recovery is nil unless peers.json is the cure.
	Recovery *Recovery `json:"-"`
	// KeepErr is set if there are sides to choose from, and Keep names none of them.
	KeepErr error `json:"-"`
	// Tolerance is how many more servers may fail, if there is a leader and that is known.
	Tolerance *int `json:"-"`
	// Expiries says when each certificate expires, by its file or its server.
	Expiries map[string]time.Time `json:"-"`
	// AutoExpiry is that of the certificate which an auto_encrypt client has in memory, if it is known.
	AutoExpiry time.Time `json:"-"`
	At         time.Time `json:"-"`
}

// Recovery is a peers.json, and the one server that it is for.
type Recovery struct {
	PeersJSON, Server string
	// Loss says which writes it may cost.
	Loss string
	// HarmsLocal is set if the local agent is another server with data.
	// On that server, the file would commit entries that the cluster never committed.
	HarmsLocal bool
}

// Diagnose is Judge for a running cluster. It adds the table of servers, the outcomes, and the fix for the worst finding.
func Diagnose(c Cluster, standard finding.Standard) Report {
	v := newView(c)
	outcomes := v.outcomes()
	conclusions := withOutcomes(Judge(c), outcomes, standard)
	slices.SortStableFunc(conclusions, worstFirst)
	findings := each(conclusions, func(c Conclusion) finding.Finding { return c.Finding })

	report := Report{
		Report:   finding.NewReport(findings, standard),
		Servers:  v.rows(),
		Outcomes: outcomes,
		Fix:      []Step{}, // JSON has [] and not null
		Expiries: v.expiries(),
		At:       c.Now,
	}
	if v.leader.IsValid() && len(v.peers()) > 0 {
		report.Tolerance = new(max(0, v.failureTolerance()))
	}
	if c.Trials != nil && c.Trials.Certificate != nil {
		report.AutoExpiry = c.Trials.Certificate.NotAfter
	}
	if len(conclusions) > 0 {
		worst := conclusions[0]
		report.Fix = append(report.Fix, v.advise(worst.fix)...)
		report.Recovery = worst.recovery
		report.KeepErr = worst.keepErr
	}
	return report
}

func worstFirst(a, b Conclusion) int {
	order := []finding.Status{finding.StatusFail, finding.StatusWarn, finding.StatusOK, finding.StatusSkip}
	return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
}

func (v view) expiries() map[string]time.Time {
	ends := map[string]time.Time{}
	for path, cert := range v.Local.Certificates {
		ends[path] = cert.NotAfter
	}
	for _, a := range v.serversWithCertificate() {
		ends["server "+a.name()] = a.TLS.Chain[0].NotAfter
	}
	return ends
}
