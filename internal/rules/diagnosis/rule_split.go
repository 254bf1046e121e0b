package diagnosis

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// noServers is for a client that can reach none of the servers that it knows.
func noServers(v view) []Conclusion {
	if v.self.Server || v.Local.Leader.IsValid() || slices.ContainsFunc(v.servers, v.self.knows) {
		return nil
	}
	if slices.ContainsFunc(v.unknown(), func(a ObservedAgent) bool { return v.self.knows(a) && !a.isDown() }) {
		return nil
	}
	knows := "it knows no server"
	if len(v.self.Servers) > 0 {
		knows = "it knows " + list(each(v.self.Servers, Member.label))
	}
	message := fmt.Sprintf("%s reaches no server: %s; %s", v.self.name(), knows, v.resolved())
	if len(v.servers) == 0 {
		return found(finding.Fail(finding.NoServers, "Start the servers, or correct the join entries, DNS or the firewall.",
			"%s; no server answers there", message).About(v.self.name()))
	}
	if !slices.ContainsFunc(v.Names, v.leadsToAnAgent) {
		return found(finding.Fail(finding.NoServers, "Give it a name that follows the servers.", "%s; the servers are now %s", message, labels(v.servers)).About(v.self.name()),
			v.beside(v.self, stop), v.beside(v.self, fmt.Sprintf("start the agent, with a join entry that leads to %v.", v.servers[0].Addr)))
	}
	return found(
		finding.Fail(finding.NoServers, "Consul looks its join entries up only until its first join, so it does not find servers that have moved.",
			"%s, where %s %s", message, names(v.servers), agree(len(v.servers), "answers", "answer")).About(v.self.name()),
		v.beside(v.self, restart))
}

func (v view) leadsToAnAgent(n Name) bool {
	return slices.ContainsFunc(n.Addrs, func(addr netip.AddrPort) bool {
		return !slices.ContainsFunc(v.Agents, func(a ObservedAgent) bool { return a.Addr == addr && a.isDown() })
	})
}

// resolved says what the join entries give.
func (v view) resolved() string {
	if len(v.Names) == 0 {
		return "it has no join entry to look up"
	}
	return list(each(v.Names, func(n Name) string {
		if len(n.Addrs) == 0 {
			return fmt.Sprintf("%s does not resolve (%s)", n.Entry, n.Err)
		}
		if _, literal := (dnswait.Peer{Host: n.Entry}).Literal(); literal && !v.leadsToAnAgent(n) {
			return "nothing answers at " + addresses(n.Addrs)
		}
		return n.Entry + " gives " + addresses(n.Addrs)
	}))
}

// twoClusters finds servers whose logs are not known to be one. Raft cannot merge those.
func twoClusters(v view) []Conclusion {
	// At a glance, a server with no leader may just have started.
	if len(v.sides) < 2 || v.Stage == QuickLook && len(where(each(v.sides, v.leaderOf), netip.AddrPort.IsValid)) < 2 {
		return nil
	}
	described := strings.Join(each(v.sides, func(side []ObservedAgent) string {
		leader := "no leader"
		if agent, found := v.at(v.leaderOf(side)); found {
			leader = "led by " + agent.name()
		}
		return fmt.Sprintf("%s (%s, last index %d)", names(slices.SortedFunc(slices.Values(side), byName)), leader, side[0].Raft.LastIndex)
	}), "; ")
	leaderless := slices.Concat(where(v.sides, func(side []ObservedAgent) bool { return !v.leaderOf(side).IsValid() })...)
	if len(leaderless) > 0 && !slices.ContainsFunc(leaderless, v.isSelf) {
		return found(finding.Fail(finding.ClusterSplit, "Do not join them yet. Only the log of "+leaderless[0].name()+" tells whether they are one cluster.",
			"the servers are in %d groups: %s", len(v.sides), described), v.beside(leaderless[0], askThere))
	}
	return found(finding.Fail(finding.ClusterSplit, "Do not join them as they are. Merging loses one side's data, so take a snapshot of each first.",
		"there are %d clusters, each with data of its own: %s", len(v.sides), described), v.keepTheFirstSide())
}

func (v view) keepTheFirstSide() []Step {
	kept, dropped := slices.SortedFunc(slices.Values(v.sides[0]), byName), slices.SortedFunc(slices.Values(slices.Concat(v.sides[1:]...)), byName)
	fix := warnOfLoss("These steps keep the data of %s, and drop all that was written to %s. "+
		"The last index only counts writes: if the other data matters more, swap the sides. If they are meant to be apart, correct the join entries instead.", names(kept), names(dropped))
	for _, side := range v.sides {
		// Any server of a side saves its leader's state, and the local one leaves no blank.
		saver := side[max(0, slices.IndexFunc(side, v.isSelf))]
		if v.followedBy(saver).IsValid() {
			fix = append(fix, v.beside(saver, v.withToken("save a snapshot, and copy it to a safe place."), saveSnapshot("split"))...)
		} else {
			fix = append(fix, v.copyLogs(side[0])...)
		}
	}
	return append(fix, v.refill(dropped, kept, v.on(dropped, stop))...)
}

// refill empties servers, and has them take the data of others.
func (v view) refill(dropped, kept []ObservedAgent, halt []Step) []Step {
	fix := slices.Concat(
		v.on(where(dropped, func(a ObservedAgent) bool { return a.Bootstrap }), fmt.Sprintf("remove bootstrap, and set bootstrap_expect = %d.", max(mostCommon(each(kept, ObservedAgent.expects)), 2))),
		// A container has no shell once it has stopped. Consul goes on writing to the files that were moved.
		v.on(dropped, "set the raft data aside. It keeps what was written after the snapshot.", moveRaft),
		halt)
	for _, a := range dropped {
		// Together, empty servers could found a cluster of their own again.
		fix = append(fix, v.beside(a, fmt.Sprintf("start the agent, with a join entry that leads to %v.", kept[0].Addr))...)
		if v.leader.IsValid() {
			fix = append(fix, v.awaitLeader(a)...)
		}
	}
	return fix
}

// separatePools finds servers of one cluster, or with no data, that do not know each other.
func separatePools(v view) []Conclusion {
	pools := groups(where(v.servers, func(a ObservedAgent) bool { return a.Reach == Answers }), ObservedAgent.knows)
	if len(pools) < 2 {
		return nil
	}
	described := each(pools, func(pool []ObservedAgent) string {
		return names(pool) + agree(len(pool), " knows no other server", " know only each other")
	})
	f := finding.Fail(finding.ClusterSplit, "Consul stops retrying after its first join, even if that reached only itself.",
		"the servers are in %d groups: %s", len(pools), strings.Join(described, "; "))
	if unknown := v.unknown(); len(unknown) > 0 {
		f.Hint = "Do not join them yet: " + names(unknown) + " could not be asked, so more than one group may hold data."
		return found(f, askAgain(30))
	}
	joiner := v.self
	if v.config.ACLsEnabled() && !v.Local.Leader.IsValid() {
		// `consul join` needs a token, which only a cluster with a leader can check.
		var led bool
		if joiner, led = v.at(v.leader); !led {
			return found(f, v.beside(v.self, "restart the agent, which then joins all that its join entries give."))
		}
	}
	// Data first, so that empty servers do not found a cluster in between.
	hasData := func(pool []ObservedAgent) bool { return slices.ContainsFunc(pool, ObservedAgent.hasData) }
	join := []string{"join"}
	for _, pool := range slices.Concat(where(pools, hasData), where(pools, func(pool []ObservedAgent) bool { return !hasData(pool) })) {
		if !slices.ContainsFunc(pool, func(a ObservedAgent) bool { return a.Addr == joiner.Addr }) {
			join = append(join, pool[0].Addr.String())
		}
	}
	return found(f, v.beside(joiner, v.withToken("join the others."), consul(join...)))
}
