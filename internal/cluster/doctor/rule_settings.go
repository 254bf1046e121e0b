package doctor

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// strangers is why a mismatch beside a complete cluster is only a warning.
const strangers = "If that is another cluster's agent, correct the join entry or the DNS record that leads to it instead."

func otherKeys(v view) []verdict {
	refusing := where(v.Agents, func(a Agent) bool { return a.Reach == OtherKey })
	if len(refusing) == 0 {
		return nil
	}
	odd, message := refusing, fmt.Sprintf("%s %s not share the gossip key of %s", labels(refusing), agree(len(refusing), "does", "do"),
		names(where(v.Agents, func(a Agent) bool { return a.Reach == Answers })))
	alone := !slices.ContainsFunc(v.Agents[1:], func(a Agent) bool { return a.Reach == Answers })
	if alone && !v.complete() && (len(refusing) > 1 || !v.self.isServer()) {
		odd, message = v.Agents[:1], fmt.Sprintf("this agent, %s, has a gossip key that no peer accepts: it asked %s", v.self.label(), labels(refusing))
	}
	var caution []Step
	if len(v.sides) > 0 && slices.ContainsFunc(refusing, func(a Agent) bool { return !slices.Contains(v.peers(), a.RaftAddr) }) {
		caution = warnOfLoss("One key would merge two clusters, and one of them would lose its data. Go on only if %s %s in this cluster.", names(refusing), agree(len(refusing), "belongs", "belong"))
	}
	return found(
		finding.Warn(finding.KeyMismatch, "Give "+names(odd)+" the cluster's key. "+strangers, "%s", message).About(subject(odd)).FatalIf(!v.complete()),
		caution, v.on(odd, "set encrypt, or the key file, to the gossip key of the other servers."),
		v.on(odd, "set the stored keys aside, which would beat that setting.", moveKeyrings),
		v.on(odd, restart))
}

func otherDatacenters(v view) []verdict {
	answering := where(v.Agents, func(a Agent) bool { return a.Reach == Answers })
	odd := where(answering, func(a Agent) bool { return a.Datacenter != v.datacenter })
	if len(odd) == 0 {
		return nil
	}
	rest := where(answering, func(a Agent) bool { return a.Datacenter == v.datacenter })
	f := finding.Warn(finding.DatacenterMismatch, "Agents of different datacenters refuse to join each other. "+strangers,
		"%s, but %s %s in %s", list(each(odd, func(a Agent) string { return a.label() + " is in datacenter " + shown(a.Datacenter) })),
		names(rest), agree(len(rest), "is", "are"), shown(v.datacenter)).About(subject(odd)).FatalIf(!v.complete())
	if slices.ContainsFunc(odd, Agent.hasData) {
		// Moved, it would bring a second cluster's log into this one.
		return found(f, say("Correct the join entries or DNS records, so that they lead to one datacenter only. The other one holds data of its own."))
	}
	return found(f, v.on(odd, fmt.Sprintf("set datacenter = %q.", shown(v.datacenter))), v.on(odd, restart))
}

// expectations matter only until the first election, and again after every
// volume is lost.
func expectations(v view) []verdict {
	if selfElecting := where(v.servers, func(a Agent) bool { return a.Bootstrap }); len(selfElecting) > 1 {
		return found(finding.Warn(finding.SeveralBootstrap, "Each would elect itself after losing its data, and a leader adds none of them to raft.",
			"%s all have bootstrap, or bootstrap_expect = 1", names(selfElecting)),
			v.on(selfElecting, fmt.Sprintf("remove bootstrap, and set bootstrap_expect = %d.", len(v.servers))),
			v.on(selfElecting, rollOver))
	}
	expecting := where(v.servers, func(a Agent) bool { return a.Expect > 0 })
	odd := where(expecting, func(a Agent) bool { return a.Expect != v.expect })
	if len(odd) == 0 {
		return nil
	}
	values := list(each(expecting, func(a Agent) string { return fmt.Sprint(a.name(), " has ", a.Expect) }))
	return found(
		finding.Warn(finding.ExpectMismatch, "Servers hold their first election only if they all expect the same number.",
			"the servers differ in bootstrap_expect: %s", values).About(subject(odd)).FatalIf(len(v.sides) == 0 && !v.leader.IsValid()),
		v.on(odd, fmt.Sprintf("set bootstrap_expect = %d.", v.expect)), v.on(odd, rollOver))
}

func blockedUDP(v view) []verdict {
	deaf := where(v.Agents[1:], func(a Agent) bool { return a.DeafToUDP && a.Datacenter == v.datacenter })
	if len(deaf) == 0 {
		return nil
	}
	port := deaf[0].Addr.Port()
	return found(
		finding.Fail(finding.UDPBlocked, "Gossip travels over UDP. Without it news of members is late, and live ones can be taken for failed.",
			"%s %s on port %d over TCP, but never over UDP from %s", labels(deaf), agree(len(deaf), "answers", "answer"), port, v.self.name()).About(subject(deaf)),
		v.on(append(deaf, v.self), fmt.Sprintf("allow UDP port %d in and out, in firewalls, security groups and network policies.", port)))
}

// exposure has no steps: closing an API takes tokens for its callers first.
func exposure(v view) []verdict {
	return each(v.Local.Exposure, func(f finding.Finding) verdict { return verdict{Finding: f.About(v.self.name())} })
}
