package picture

import (
	"fmt"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

func blockedUDP(v view) []Verdict {
	deaf := where(v.Agents[1:], func(a Agent) bool { return a.DeafToUDP && a.Datacenter == v.datacenter })
	if len(deaf) == 0 {
		return nil
	}
	port := deaf[0].Addr.Port()
	allow := fmt.Sprintf("allow UDP port %d in and out, in firewalls, security groups and network policies.", port)
	return found(
		finding.Fail(finding.UDPBlocked, "Gossip travels over UDP. Without it probes will fail and members will flap, so "+allow,
			"%s %s on port %d over TCP, but never over UDP from %s", labels(deaf), agree(len(deaf), "answers", "answer"), port, v.self.name()).About(subject(deaf)),
		v.on(append(deaf, v.self), allow))
}
