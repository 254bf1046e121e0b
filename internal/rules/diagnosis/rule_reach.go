package diagnosis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

// blockedUDP finds peers that answer gossip over TCP alone.
func blockedUDP(v view) []Conclusion {
	blocked := where(v.Agents[1:], func(a ObservedAgent) bool { return a.UDPBlocked && a.Datacenter == v.datacenter })
	if len(blocked) == 0 {
		return nil
	}

	port := blocked[0].Addr.Port()
	allow := fmt.Sprintf("allow UDP port %d in and out, in firewalls, security groups and network policies.", port)
	f := finding.Fail(finding.UDPBlocked,
		"Gossip travels over UDP. Without it probes will fail and members will flap, so "+allow,
		"%s %s on port %d over TCP, but never over UDP from %s",
		labels(blocked), byCount(len(blocked), "answers", "answer"), port, v.self.name())
	return conclude(f.About(subject(blocked)), do(MendNetwork, allow).on(append(blocked, v.self)...))
}

// unreachableAddresses finds advertised addresses that some members cannot reach.
// It goes by the pings that other members made at doctor's request.
func unreachableAddresses(v view) []Conclusion {
	const mostReported = 12

	var conclusions []Conclusion
	for _, a := range slices.Concat(v.Agents, v.UnreachableClients) {
		conclusions = append(conclusions, v.judgeRoute(a)...)
	}
	return conclusions[:min(len(conclusions), mostReported)]
}

func (v view) judgeRoute(a ObservedAgent) []Conclusion {
	const hint = "Set advertise_addr to an address that every agent reaches, " +
		"such as its host's and not its container's. If the address is right, open its port for TCP and UDP."
	members := func(names []string) string { return list(each(names, sanitized)) }
	route := a.Route
	failedWithSelf := slices.Concat(route.NotFrom, []string{v.self.Name})

	var f finding.Finding
	fix := do(MendNetwork, "advertise an address that the other agents reach, or open the firewall to it.").on(a)
	switch {
	case v.isSelf(a) && len(route.NotFrom) > 0:
		f = finding.Warn(finding.Unreachable, hint, "%s cannot reach %s at %v, the address that it advertises",
			members(route.NotFrom), a.name(), a.Addr)
		f = f.FatalIf(len(route.From) == 0)
	case a.Reach != Unreachable:
		return nil
	case a.isAtOtherPort() && len(route.From) == 0: // publishedPorts reports that
		return nil
	case route.RunsAt.IsValid() && len(route.From) == 0:
		f = finding.Fail(finding.Unreachable, hint, "%s runs at %v, but advertises %v, which %s cannot reach",
			a.name(), route.RunsAt.Addr(), a.Addr, members(failedWithSelf))
	case len(route.From) > 0:
		f = finding.Warn(finding.Unreachable,
			"Every agent must reach every other on its serf port, over TCP and UDP.",
			"%s cannot reach %s at %v, though %s can", v.self.name(), a.name(), a.Addr, members(route.From))
		// Either of two servers may have to lead the other.
		f = f.FatalIf(a.Server && v.self.Server)
		fix = mendNetwork.on(a)
	case !a.Server && len(route.NotFrom) > 0:
		f = finding.Warn(finding.Unreachable,
			"If it has not just stopped, it will flap between alive and failed. "+hint,
			"%s cannot reach the client %s at %v, the address that it advertises",
			members(failedWithSelf), a.name(), a.Addr)
	default:
		return nil
	}
	return conclude(f.About(a.name()), fix)
}

// blockedRPC finds servers that gossip, and whose RPC port is closed to this host.
func blockedRPC(v view) []Conclusion {
	closed := where(v.servers, func(a ObservedAgent) bool {
		return a.Reach == Answers && !v.isSelf(a) && errors.Is(a.RaftErr, consulapi.ErrClosed)
	})
	if len(closed) == 0 {
		return nil
	}

	port := closed[0].RaftAddr.Port()
	allow := fmt.Sprintf("allow TCP port %d in from every agent.", port)
	f := finding.Warn(finding.RPCBlocked,
		"Requests and raft travel there. In firewalls, security groups and network policies, "+allow,
		"%s reaches %s by gossip, but not on TCP port %d: %v", v.self.name(), labels(closed), port, closed[0].RaftErr)

	// A client works as long as it reaches one server.
	fatal := v.self.Server || len(closed) == len(v.servers)
	return conclude(f.About(subject(closed)).FatalIf(fatal), do(MendNetwork, allow).on(closed...))
}
