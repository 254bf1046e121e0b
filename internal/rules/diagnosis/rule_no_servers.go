package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// noServers is for a client that can reach none of the servers that it knows.
func noServers(v view) []Conclusion {
	if v.self.Server || v.Local.Leader.IsValid() || slices.ContainsFunc(v.servers, v.self.knows) {
		return nil
	}
	mayRun := without(v.withUnknownRaft(), ObservedAgent.isDown)
	if slices.ContainsFunc(mayRun, v.self.knows) {
		return nil
	}

	knows := "it knows no server"
	if len(v.self.Servers) > 0 {
		knows = "it knows " + list(each(v.self.Servers, Member.label))
	}
	message := fmt.Sprintf("%s reaches no server: %s; %s", v.self.name(), knows, v.describeJoinEntries())

	if len(v.servers) == 0 {
		f := finding.Fail(finding.NoServers, "Start the servers, or correct the join entries, DNS or the firewall.",
			"%s; no server answers there", message)
		return conclude(f.About(v.self.name()))
	}
	if !slices.ContainsFunc(v.JoinEntries, v.leadsToAnAgent) {
		f := finding.Fail(finding.NoServers, "Give it a name that follows the servers.",
			"%s; the servers are now %s", message, labels(v.servers))
		return conclude(f.About(v.self.name()), addJoinEntry(v.servers[0]).on(v.self), restart.on(v.self))
	}
	f := finding.Fail(finding.NoServers,
		"Consul looks its join entries up only until its first join, so it does not find servers that have moved.",
		"%s, where %s %s", message, names(v.servers), byCount(len(v.servers), "answers", "answer"))
	return conclude(f.About(v.self.name()), restart.on(v.self))
}

// leadsToAnAgent is true if the join entry gives an address that is not known to be down.
func (v view) leadsToAnAgent(n Name) bool {
	return slices.ContainsFunc(n.Addrs, func(addr netip.AddrPort) bool {
		return !slices.ContainsFunc(v.Agents, func(a ObservedAgent) bool { return a.Addr == addr && a.isDown() })
	})
}

// describeJoinEntries says what the join entries give.
func (v view) describeJoinEntries() string {
	if len(v.JoinEntries) == 0 {
		return "it has no join entry to look up"
	}
	return list(each(v.JoinEntries, func(n Name) string {
		if len(n.Addrs) == 0 {
			return fmt.Sprintf("%s does not resolve (%s)", n.Entry, n.Err)
		}
		_, literal := dnswait.Peer{Host: n.Entry}.Literal()
		if literal && !v.leadsToAnAgent(n) {
			return "nothing answers at " + addresses(n.Addrs)
		}
		return n.Entry + " gives " + addresses(n.Addrs)
	}))
}
