package diagnosis

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// federation only warns: this datacenter works without the others.
func federation(v view) (conclusions []Conclusion) {
	warn := func(code finding.Code, source, hint, format string, args ...any) {
		conclusions = append(conclusions, conclude(finding.Warn(code, hint, format, args...).From(source))...)
	}
	answering := func(reaches ...Reach) []netip.AddrPort {
		return each(where(v.WAN.Peers, func(p WANPeer) bool { return slices.Contains(reaches, p.Reach) }), func(p WANPeer) netip.AddrPort { return p.Addr })
	}
	var source string
	if joins := v.self.Settings.WANJoins; len(joins) > 0 {
		source = joins[0].Source
	}
	for _, n := range where(v.WAN.Names, func(n Name) bool { return len(n.Addrs) == 0 }) {
		warn(finding.PeerUnresolved, source, "Correct the entry, or its DNS record.", "the WAN join entry %s does not resolve (%s)", n.Entry, n.Err)
	}
	if refusing := answering(OtherKey); len(refusing) > 0 {
		warn(finding.KeyMismatch, source, "Federated datacenters need one gossip key. Change one side's with `consul keyring`.",
			"the WAN peer at %s does not share this datacenter's gossip key", addresses(refusing))
	}
	live := slices.Compact(slices.Sorted(slices.Values(each(where(v.WAN.Servers, func(m Member) bool { return m.Alive }), func(m Member) string { return m.Datacenter }))))
	lost := where(v.WAN.Servers, func(m Member) bool { return !slices.Contains(live, m.Datacenter) })
	alone := !slices.ContainsFunc(live, func(dc string) bool { return dc != v.datacenter })
	const mend = "Start the servers there, or open the WAN port, by default 8302, for TCP and UDP in both directions."
	switch primary, silent := v.config.PrimaryDatacenter, answering(Stopped, Unreachable); {
	case len(lost) > 0:
		warn(finding.WANCut, "", mend, "no server of datacenter %s is alive in the WAN pool: %s failed", sanitized(lost[0].Datacenter), list(each(lost, Member.label)))
	case alone && len(silent) > 0:
		warn(finding.WANCut, source, mend, "no other datacenter is reached: nothing answers at %s", addresses(silent))
	case len(conclusions) == 0 && len(live) > 0 && primary.V != "" && !strings.EqualFold(primary.V, v.datacenter) && !slices.Contains(live, strings.ToLower(primary.V)):
		warn(finding.PrimaryUnknown, primary.Source, "Correct it, or join that datacenter with retry_join_wan. ACLs and the service mesh wait for it.",
			"primary_datacenter is %s, but the WAN pool has only %s", sanitized(primary.V), list(each(live, sanitized)))
	}
	return conclusions
}
