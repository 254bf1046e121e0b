package diagnosis

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// federation checks the WAN pool. It only warns, since this datacenter works without the others.
func federation(v view) []Conclusion {
	findings := slices.Concat(v.faultyWANJoins(), v.unreachedDatacenters())
	if len(findings) == 0 {
		findings = v.unknownPrimary()
	}
	return each(findings, func(f finding.Finding) Conclusion { return Conclusion{Finding: f} })
}

func (v view) faultyWANJoins() []finding.Finding {
	var findings []finding.Finding
	for _, n := range v.WAN.Names {
		if len(n.Addrs) == 0 {
			f := finding.Warn(finding.PeerUnresolved, "Correct the entry, or its DNS record.",
				"the WAN join entry %s does not resolve (%s)", n.Entry, n.Err)
			findings = append(findings, f.From(v.wanJoinSource()))
		}
	}

	if refusing := v.WAN.addressesWith(OtherKey); len(refusing) > 0 {
		f := finding.Warn(finding.KeyMismatch,
			"Federated datacenters need one gossip key. Change one side's with `consul keyring`.",
			"the WAN peer at %s does not share this datacenter's gossip key", addresses(refusing))
		findings = append(findings, f.From(v.wanJoinSource()))
	}
	return findings
}

func (v view) unreachedDatacenters() []finding.Finding {
	const hint = "Start the servers there, or open the WAN port, by default 8302, for TCP and UDP in both directions."
	live := v.WAN.liveDatacenters()

	lost := where(v.WAN.Servers, func(m Member) bool { return !slices.Contains(live, m.Datacenter) })
	if len(lost) > 0 {
		f := finding.Warn(finding.WANCut, hint, "no server of datacenter %s is alive in the WAN pool: %s failed",
			sanitized(lost[0].Datacenter), list(each(lost, Member.label)))
		return []finding.Finding{f}
	}

	alone := !slices.ContainsFunc(live, func(datacenter string) bool { return datacenter != v.datacenter })
	silent := v.WAN.addressesWith(Stopped, Unreachable)
	if alone && len(silent) > 0 {
		f := finding.Warn(finding.WANCut, hint,
			"no other datacenter is reached: nothing answers at %s", addresses(silent))
		return []finding.Finding{f.From(v.wanJoinSource())}
	}
	return nil
}

func (v view) unknownPrimary() []finding.Finding {
	primary := v.config.PrimaryDatacenter
	live := v.WAN.liveDatacenters()
	if primary.V == "" || len(live) == 0 {
		return nil
	}
	if strings.EqualFold(primary.V, v.datacenter) || slices.Contains(live, strings.ToLower(primary.V)) {
		return nil
	}

	f := finding.Warn(finding.PrimaryUnknown,
		"Correct it, or join that datacenter with retry_join_wan. ACLs and the service mesh wait for it.",
		"primary_datacenter is %s, but the WAN pool has only %s", sanitized(primary.V), list(each(live, sanitized)))
	return []finding.Finding{f.From(primary.Source)}
}

// wanJoinSource returns the flag or file that has the first WAN join entry.
func (v view) wanJoinSource() string {
	if joins := v.self.Settings.WANJoins; len(joins) > 0 {
		return joins[0].Source
	}
	return ""
}

func (w WAN) addressesWith(reaches ...Reach) []netip.AddrPort {
	peers := where(w.Peers, func(p WANPeer) bool { return slices.Contains(reaches, p.Reach) })
	return each(peers, func(p WANPeer) netip.AddrPort { return p.Addr })
}

// liveDatacenters returns those with a live server in the WAN pool, sorted.
func (w WAN) liveDatacenters() []string {
	alive := where(w.Servers, func(m Member) bool { return m.Alive })
	datacenters := each(alive, func(m Member) string { return m.Datacenter })
	slices.Sort(datacenters)
	return slices.Compact(datacenters)
}
