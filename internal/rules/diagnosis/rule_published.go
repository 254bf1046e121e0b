package diagnosis

import (
	"fmt"

	"github.com/consul-init/consul-init/internal/rules/finding"
)

// publishedPorts finds servers behind NAT whose ports are published under other numbers.
func publishedPorts(v view) []Conclusion {
	var conclusions []Conclusion
	for _, a := range v.Agents {
		published := a.Route.RunsAt
		if !a.isAtOtherPort() || a.Reach == Answers || len(a.Route.From) > 0 {
			continue
		}

		remedy := fmt.Sprintf("publish ports %d and %d under those same numbers, or set ports.serf_lan and ports.server "+
			"to the published ones.", a.Addr.Port(), a.RaftAddr.Port())
		f := finding.Fail(finding.Unreachable, "Consul advertises the ports that it listens on, so "+remedy,
			"%s runs, and answers at %v, but advertises port %d, where it does not", a.name(), published, a.Addr.Port())
		if v.isBeforeStart() {
			f = f.AtMostWarning()
		}
		conclusions = append(conclusions, conclude(f.About(a.name()), do(MendNetwork, remedy).on(a))...)
	}
	return conclusions
}

// isAtOtherPort is true of a server that answers at the IP address which it advertises, on another port.
func (a ObservedAgent) isAtOtherPort() bool {
	return a.Route.RunsAt.IsValid() && a.Route.RunsAt.Addr() == a.Addr.Addr()
}
