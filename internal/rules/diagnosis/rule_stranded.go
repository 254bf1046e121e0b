package diagnosis

import "github.com/consul-init/consul-init/internal/rules/finding"

// strandedClients is for the minute after a restore, before the leader drops the old clients from the catalog.
func strandedClients(v view) []Conclusion {
	if len(v.Stranded) == 0 {
		return nil
	}

	clients := each(v.Stranded, func(m Member) ObservedAgent { return ObservedAgent{Member: m} })
	f := finding.Warn(finding.ClientsStranded,
		"A restore onto new servers leaves every old client so. "+
			"The leader soon drops them from the catalog, and doctor here then misses them.",
		"%s %s in the catalog and running, but no member, and without a live server",
		labels(clients), byCount(len(clients), "is", "are"))
	const warning = "Make sure that the old servers cannot start again. The clients would join the two clusters into one."
	return conclude(f.About(subject(clients)),
		do(Warning, warning).anywhere(),
		configure("retry_join", "", "see that its join entries lead to these servers.").on(clients...),
		restart.on(clients...))
}
