package diagnosis

import (
	"fmt"
	"slices"

	"github.com/consul-init/consul-init/dnswait"
	"github.com/consul-init/consul-init/internal/rules/agent"
	"github.com/consul-init/consul-init/internal/rules/finding"
)

func wrongPorts(v view) (conclusions []Conclusion) {
	for _, a := range where(v.Agents, func(a ObservedAgent) bool { return a.Settings != nil }) {
		warn := func(j agent.Join, served int, fatal bool, why string) {
			right := dnswait.Peer{Host: j.Peer.Host, Port: uint16(served)}
			f := finding.Warn(finding.PeerPort, fmt.Sprintf("Write it as %v.", right), "the join entry %s leads to port %d, %s", j.Peer.Host, j.Peer.Port, why)
			conclusions = append(conclusions, v.blame(j.Text, []ObservedAgent{a}, nil, f.From(j.Source).FatalIf(fatal), v.beside(a, fmt.Sprintf("write that join entry as %v, and restart the agent.", right)))...)
		}
		for _, wrong := range a.WrongPorts {
			why := fmt.Sprintf("but the agents there are on port %d", wrong.Served)
			if wrong.PortIsImplied() {
				why = "since one with no port gets this agent's own, " + why
			}
			warn(wrong.Join, int(wrong.Served), v.Stage != Running || len(without(a.Servers, func(m Member) bool { return !m.Alive || m.Addr == a.Addr })) == 0, why)
		}
		c := a.Settings.Config
		for _, j := range a.Settings.WANJoins {
			isLAN := slices.ContainsFunc(v.WAN.Peers, func(p WANPeer) bool { return p.IsLAN && p.Addr.Port() == j.Peer.Port })
			if port := int(j.Peer.Port); j.Err == nil && (isLAN || port == c.SerfLANPort.V) {
				warn(j, c.SerfWANPort.V, false, "which is for the LAN pool and not for the WAN")
			}
		}
	}
	return conclusions
}
