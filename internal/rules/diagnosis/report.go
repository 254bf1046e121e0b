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

// Diagnose is Judge for a running cluster, with its servers and the cure.
func Diagnose(c Cluster, standard finding.Standard) Report {
	conclusions, v := Judge(c), newView(c)
	order := []finding.Status{finding.StatusFail, finding.StatusWarn, finding.StatusOK, finding.StatusSkip}
	slices.SortStableFunc(conclusions, func(a, b Conclusion) int {
		return cmp.Compare(slices.Index(order, a.Status), slices.Index(order, b.Status))
	})
	report := Report{
		Report:  finding.NewReport(each(conclusions, func(d Conclusion) finding.Finding { return d.Finding }), standard),
		Servers: v.rows(), Fix: []Step{}, Expiries: v.expiries(), At: c.Now,
	}
	if v.leader.IsValid() && len(v.peers()) > 0 {
		report.Tolerance = new(max(0, v.failureTolerance()))
	}
	if len(conclusions) > 0 {
		report.Fix, report.Recovery = append(report.Fix, v.safeguard(conclusions[0].fix)...), conclusions[0].recovery
	}
	return report
}

func (v view) expiries() map[string]time.Time {
	ends := map[string]time.Time{}
	for path, cert := range v.Local.Certificates {
		ends[path] = cert.NotAfter
	}
	for _, a := range v.serversWithCertificate(func(ObservedAgent) bool { return true }) {
		ends["server "+a.name()] = a.TLS.Chain[0].NotAfter
	}
	return ends
}
