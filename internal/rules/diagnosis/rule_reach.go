package diagnosis

import (
	"errors"
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func blockedUDP(v view) []Conclusion {
	deaf := where(v.Agents[1:], func(a ObservedAgent) bool { return a.DeafToUDP && a.Datacenter == v.datacenter })
	if len(deaf) == 0 {
		return nil
	}
	port := deaf[0].Addr.Port()
	allow := fmt.Sprintf("allow UDP port %d in and out, in firewalls, security groups and network policies.", port)
	return conclude(
		finding.Fail(finding.UDPBlocked, "Gossip travels over UDP. Without it probes will fail and members will flap, so "+allow,
			"%s %s on port %d over TCP, but never over UDP from %s", labels(deaf), byCount(len(deaf), "answers", "answer"), port, v.self.name()).About(subject(deaf)),
		v.on(append(deaf, v.self), allow))
}

// unreachableAddresses goes by pings that other members have made for us.
func unreachableAddresses(v view) (conclusions []Conclusion) {
	const hint = "Set advertise_addr to an address that every agent reaches, such as its host's and not its container's. If the address is right, open its port for TCP and UDP."
	from := func(relays []string) string { return list(each(relays, sanitized)) }
	for _, a := range slices.Concat(v.Agents, v.CutOff) {
		route, fix := a.Route, v.beside(a, "advertise an address that the other agents reach, or open the firewall to it.")
		var f finding.Finding
		switch {
		case v.isSelf(a) && len(route.NotFrom) > 0:
			f = finding.Warn(finding.Unreachable, hint, "%s cannot reach %s at %v, the address that it advertises", from(route.NotFrom), a.name(), a.Addr).FatalIf(len(route.From) == 0)
		case a.Reach != Unreachable:
			continue
		case route.RunsAt.IsValid() && len(route.From) == 0:
			f = finding.Fail(finding.Unreachable, hint, "%s runs at %v, but advertises %v, which %s cannot reach", a.name(), route.RunsAt.Addr(), a.Addr, from(append(route.NotFrom, v.self.Name)))
		case len(route.From) > 0:
			f, fix = finding.Warn(finding.Unreachable, "Every agent must reach every other on its serf port, over TCP and UDP.",
				"%s cannot reach %s at %v, though %s can", v.self.name(), a.name(), a.Addr, from(route.From)), v.beside(a, mendNetwork)
		case !a.Server && len(route.NotFrom) > 0:
			f = finding.Warn(finding.Unreachable, "If it has not just stopped, it will flap between alive and failed. "+hint,
				"%s cannot reach the client %s at %v, the address that it advertises", from(append(route.NotFrom, v.self.Name)), a.name(), a.Addr)
		default:
			continue
		}
		conclusions = append(conclusions, conclude(f.About(a.name()), fix)...)
	}
	return conclusions[:min(len(conclusions), 12)]
}

func blockedRPC(v view) []Conclusion {
	closed := where(v.servers, func(a ObservedAgent) bool {
		return a.Reach == Answers && !v.isSelf(a) && errors.Is(a.NoRaft, consulapi.ErrClosed)
	})
	if len(closed) == 0 {
		return nil
	}
	allow := fmt.Sprintf("allow TCP port %d in from every agent.", closed[0].RaftAddr.Port())
	return conclude(finding.Warn(finding.RPCBlocked, "Requests and raft travel there. In firewalls, security groups and network policies, "+allow,
		"%s reaches %s by gossip, but not on TCP port %d: %v", v.self.name(), labels(closed), closed[0].RaftAddr.Port(), closed[0].NoRaft).
		About(subject(closed)).FatalIf(v.self.Server || len(closed) == len(v.servers)), v.on(closed, allow))
}
