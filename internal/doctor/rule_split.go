package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/consul-init/consul-init/internal/finding"
)

// noServers is for a client that can reach none of the servers that it knows.
func noServers(v view) []verdict {
	if v.self.isServer() || v.Local.Leader.IsValid() || slices.ContainsFunc(v.servers, v.self.knows) {
		return nil
	}
	if slices.ContainsFunc(v.unknown(), func(a Agent) bool { return v.self.knows(a) && !a.isDown() }) {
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
	return found(
		finding.Fail(finding.NoServers, "Consul looks its join entries up only until its first join, so it does not find servers that have moved.",
			"%s, where %s %s", message, names(v.servers), agree(len(v.servers), "answers", "answer")).About(v.self.name()),
		on(v.Agents[:1], restart))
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
		return n.Entry + " gives " + addresses(n.Addrs)
	}))
}

// twoClusters finds servers whose logs have nothing in common. Raft cannot merge those.
func twoClusters(v view) []verdict {
	if len(v.sides) < 2 {
		return nil
	}
	described := each(v.sides, func(side []Agent) string {
		leader := "no leader"
		if addr := leaderOf(side); addr.IsValid() {
			agent, _ := v.at(addr)
			leader = "led by " + agent.name()
		}
		return fmt.Sprintf("%s (%s, last index %d)", names(slices.SortedFunc(slices.Values(side), byName)), leader, side[0].Raft.LastIndex)
	})
	// A side with no leader cannot take the others in.
	keep := max(0, slices.IndexFunc(v.sides, func(side []Agent) bool { return leaderOf(side).IsValid() }))
	kept, dropped := v.sides[keep], slices.Concat(slices.Delete(slices.Clone(v.sides), keep, keep+1)...)
	slices.SortFunc(dropped, byName)

	save := "save a snapshot, and copy it to a safe place."
	if v.Local.ACLs {
		save = "save a snapshot, with a management token in CONSUL_HTTP_TOKEN, and copy it to a safe place."
	}
	fix := []Step{
		{LosesData: true, Text: fmt.Sprintf("These steps keep the data of %s, and drop all that was written to %s. "+
			"The last index only counts writes: if the other data matters more, swap the sides. If they are meant to be apart, correct the join entries instead.", names(kept), names(dropped))},
		on(each(v.sides, func(side []Agent) Agent { return side[0] }), save, v.Local.consul("snapshot save", "-stale", v.backup("split")+".snap")),
	}
	if selfElecting := where(dropped, func(a Agent) bool { return a.Bootstrap }); len(selfElecting) > 0 {
		fix = append(fix, on(selfElecting, fmt.Sprintf("remove bootstrap, and set bootstrap_expect = %d.", len(v.servers))))
	}
	fix = append(fix,
		on(dropped, "set the raft data aside.", finding.ShellWords("mv", v.Local.path("raft"), v.backup("raft"))),
		on(dropped, "stop all of these agents."),
		on(dropped, "start the agents one at a time, with a join entry that leads to "+kept[0].name()+"."))
	return found(finding.Fail(finding.ClusterSplit, "Do not join them as they are. Merging loses one side's data, so take a snapshot of each first.",
		"there are %d clusters, each with data of its own: %s", len(v.sides), strings.Join(described, "; ")), fix...)
}

// separatePools finds servers that do not know each other, and may safely meet.
func separatePools(v view) []verdict {
	pools := groups(where(v.servers, func(a Agent) bool { return a.Reach == Answers }), Agent.knows)
	if len(pools) < 2 {
		return nil
	}
	described := each(pools, func(pool []Agent) string {
		return names(pool) + agree(len(pool), " knows no other server", " know only each other")
	})
	f := finding.Fail(finding.ClusterSplit, "Consul stops retrying after its first join, even if that reached only itself.",
		"the servers are in %d groups: %s", len(pools), strings.Join(described, "; "))
	if unknown := v.unknown(); len(unknown) > 0 {
		f.Hint = "Do not join them yet: " + names(unknown) + " could not be asked, so more than one group may hold data."
		return found(f)
	}
	strangers := where(pools, func(pool []Agent) bool { return !slices.ContainsFunc(pool, v.self.knows) })
	if v.Local.ACLs {
		// `consul join` needs a token, which only a cluster with a leader can check.
		lonely := v.Agents[:1]
		if v.leader.IsValid() {
			lonely = slices.Concat(where(pools, func(pool []Agent) bool { return !leaderOf(pool).IsValid() })...)
		}
		return found(f, on(lonely, "restart the agent, which then joins all that its join entries give."))
	}
	targets := each(strangers, func(pool []Agent) string { return pool[0].Addr.String() })
	return found(f, on(v.Agents[:1], "join the others.", v.Local.consul("join", targets...)))
}
